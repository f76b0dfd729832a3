#pragma once

#include <set>

#include "runtime/hadoop/rpc/records.hpp"

namespace heddle::hadoop {

// What a YARN master still wants. It states each count only when that changes, but the manager
// needs them all again after a restart.
class Asks {
public:
  void set(const pb::ResourceRequest& request);
  void withdraw(int32_t priority, uint64_t requestId);

  // Counts a grant off, as the scheduler has. False if it is not wanted.
  bool take(wire::Container::Reader granted, wire::NodeSpec::Reader node);
  // For a grant that the master had not seen when it set the counts that have just changed.
  void takeFromChanged(wire::Container::Reader granted, wire::NodeSpec::Reader node);
  // For a grant that ended before the master saw it.
  void giveBack(wire::Container::Reader granted, wire::NodeSpec::Reader node);

  void markAllChanged();
  std::vector<Owned<wire::Ask>> takeChanged(const Nodes& nodes);

private:
  // A location is a host, a rack with its slash, or "*".
  using Key = std::tuple<int32_t, uint64_t, std::string>;

  static std::array<Key, 3> keysFor(wire::Container::Reader granted, wire::NodeSpec::Reader node);

  std::map<Key, pb::ResourceRequest> requests_;
  std::set<Key> changed_;
  std::set<Key> dropped_;  // By the master. They are kept only until the manager has been told.
};

// The nodes on a host, or the rack, that YARN knows by each of these names.
class Places {
public:
  explicit Places(const Nodes& nodes);

  [[nodiscard]] std::vector<std::string> named(const std::string& location) const;

private:
  std::map<std::string, std::vector<std::string>> byHost_;
};

}  // namespace heddle::hadoop
