#include "runtime/store/cluster_mark.hpp"

#include <fstream>

#include <fmt/core.h>

#include "actors/model/store_keys.hpp"

namespace heddle {

ClusterMark ClusterMark::of(DurableDatabase& database, std::string store) {
  const Record secrets = database.get(keys::kSecrets);
  const Record counters = database.get(keys::kCluster);
  return {.store = std::move(store),
          .cluster = secrets ? str(secrets->getKeys().getAuthorityName()) : "",
          .clusterTime = counters ? counters->getCluster().getClusterTime() : 0,
          .epoch = database.epoch(),
          .lastApp = counters ? counters->getCluster().getLastApp() : 0};
}

std::optional<ClusterMark> ClusterMark::read(const Path& file) {
  std::ifstream text(file);
  ClusterMark mark;
  std::getline(text, mark.store);
  std::getline(text, mark.cluster);
  text >> mark.clusterTime >> mark.epoch >> mark.lastApp;
  return text ? std::optional(mark) : std::nullopt;
}

void ClusterMark::write(const Path& file) const {
  overwrite(file, fmt::format("{}\n{}\n{:020} {:010} {:010}\n", store, cluster, clusterTime, epoch,
                              lastApp));
}

std::string ClusterMark::lossSince(const ClusterMark& earlier) const {
  if (store != earlier.store) {
    return "";  // The configuration has chosen another.
  }
  if (cluster != earlier.cluster) {
    return cluster.empty() ? "has lost this home's cluster" : "holds another cluster";
  }
  // A restore begins a later cluster time, and may set the others back.
  const bool older = clusterTime == earlier.clusterTime
                         ? epoch < earlier.epoch || lastApp < earlier.lastApp
                         : clusterTime < earlier.clusterTime;
  return older ? "has gone back to an earlier state" : "";
}

}  // namespace heddle
