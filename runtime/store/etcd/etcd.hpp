#pragma once

#include <chrono>
#include <memory>

#include "actors/model/owned.hpp"
#include "runtime/store/etcd/key_values.hpp"
#include "schema/config.capnp.h"

namespace heddle {

using EtcdSettings = Owned<wire::EtcdSettings>;

// The few calls of etcd's v3 API that Heddle needs, through its JSON gateway. They block, try each
// member in turn, and log in whenever etcd wants that.
class Etcd final : public KeyValues {
public:
  // One try takes at most `tryTime` at first, and a call `patience` in all.
  Etcd(EtcdSettings settings, std::chrono::milliseconds tryTime,
       std::chrono::milliseconds patience);
  ~Etcd() override;

  Page range(const Range& range, size_t limit) override;
  bool transact(const std::vector<Condition>& conditions,
                const std::vector<Operation>& operations) override;
  void compact(int64_t revision) override;
  bool holdsOtherKeys() override;
  std::optional<Space> space() override;
  void giveUpOn(std::stop_token stop) override;

  int64_t grantLease(std::chrono::seconds lifetime);
  // How long it now has; zero if it has ended.
  std::chrono::seconds renewLease(int64_t lease);
  void revokeLease(int64_t lease);

  [[nodiscard]] int64_t revision() const override;
  [[nodiscard]] std::string name() const override;

private:
  class Members;

  EtcdSettings settings_;
  std::string prefix_;
  std::unique_ptr<Members> members_;
};

}  // namespace heddle
