#pragma once

#include "runtime/config/home.hpp"
#include "runtime/store/cluster_mark.hpp"
#include "runtime/store/etcd/etcd.hpp"

namespace heddle {

// Where a manager keeps its records and its inputs.
struct StorePlace {
  Home home;
  EtcdSettings etcd{};  // With no members: SQLite, in the home.
  // Hears how far a long upgrade of the store's format has come.
  std::function<void(const std::string&)> onUpgrade{};

  // That of the manager which last started in this home.
  static StorePlace lastUsed(const Home& home);
  void remember() const;

  [[nodiscard]] bool inEtcd() const { return etcd->getMembers().size() > 0; }
  [[nodiscard]] Path inputsFolder() const;
  [[nodiscard]] Path replicaFolder() const { return home.managerFolder() / "replica"; }
  // For the home's manager alone.
  [[nodiscard]] std::unique_ptr<DurableDatabase> open() const;

  // The cluster's keys, made if it is new. Throws Error unless this manager can serve that cluster.
  Owned<wire::Keys> prepare(DurableDatabase& database) const;

  // Outside the manager's folder, so that it outlasts the loss of that.
  [[nodiscard]] Path markFile() const { return home.root / "cluster-mark"; }
  [[nodiscard]] ClusterMark markOf(DurableDatabase& database) const;
  // Throws Error if the store is not as this home last saw it, or later. Otherwise it notes that.
  void checkAgainstMark(DurableDatabase& database) const;
};

}  // namespace heddle
