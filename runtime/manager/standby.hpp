#pragma once

#include <thread>

#include "runtime/store/etcd/etcd_database.hpp"

namespace heddle {

// Follows the leader's log on a thread of its own, so that this manager has almost nothing to read
// when it takes over. Nothing else may use the database until this is destroyed.
class Standby {
public:
  explicit Standby(EtcdDatabase& database);
  Standby(const Standby&) = delete;
  Standby& operator=(const Standby&) = delete;
  ~Standby();

private:
  void follow();

  EtcdDatabase& database_;
  std::stop_source giveUp_;
  Fd stop_;
  std::thread thread_;
};

}  // namespace heddle
