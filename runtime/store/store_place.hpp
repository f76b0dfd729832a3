#pragma once

#include "runtime/config/home.hpp"
#include "runtime/store/durable_database.hpp"
#include "runtime/store/etcd.hpp"

namespace heddle {

// Where a manager keeps its records and its inputs.
struct StorePlace {
  Home home;
  EtcdSettings etcd{};  // With no members: SQLite, in the home.

  // That of the manager which last started in this home.
  static StorePlace lastUsed(const Home& home);
  void remember() const;

  [[nodiscard]] bool inEtcd() const { return etcd->getMembers().size() > 0; }
  [[nodiscard]] Path inputsFolder() const;
  [[nodiscard]] std::unique_ptr<DurableDatabase> open(const std::string& leader = {}) const;

  // The cluster's keys, made if it is new. Throws Error unless this manager can serve that cluster.
  Owned<wire::Keys> prepare(DurableDatabase& database) const;
};

}  // namespace heddle
