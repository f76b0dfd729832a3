#pragma once

#include <optional>

#include "runtime/store/durable_database.hpp"

namespace heddle {

// Which cluster a store held, and how far it had come. A manager keeps one outside the store, so it
// can tell a new cluster from a store that was lost, swapped or put back to an earlier state.
struct ClusterMark {
  std::string store;    // "sqlite", or "etcd" and its path.
  std::string cluster;  // Empty if the store holds none.
  uint64_t clusterTime = 0;
  uint32_t epoch = 0;
  uint32_t lastApp = 0;

  static ClusterMark of(DurableDatabase& database, std::string store);
  // Nothing if the file is missing or damaged.
  static std::optional<ClusterMark> read(const Path& file);
  // A failure is ignored: a full disk must not stop a manager.
  void write(const Path& file) const;

  // What has befallen the store since `earlier`, to follow its name in a sentence. Empty if it
  // has only moved on.
  [[nodiscard]] std::string lossSince(const ClusterMark& earlier) const;

  bool operator==(const ClusterMark&) const = default;
};

}  // namespace heddle
