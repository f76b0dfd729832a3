#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <stdexcept>

#include "actors/model/owned.hpp"
#include "schema/config.capnp.h"

namespace heddle {

// Holds the leader's name, for as long as its lease lasts.
constexpr const char* kLeaderKey = "leader";

using EtcdSettings = Owned<wire::EtcdSettings>;

// No member answered, so a write may or may not have happened. It is not an Error, which would be
// taken for a refusal.
struct EtcdSilent : std::runtime_error {
  using runtime_error::runtime_error;
};

// The few calls of etcd's v3 API that Heddle needs, through its JSON gateway. They block, and try
// each member in turn. Keys are below the cluster's prefix.
class Etcd {
public:
  // What one transaction may hold, with room under etcd's default limits for its comparisons.
  static constexpr size_t kMostOperations = 120;
  static constexpr size_t kMostBytes = size_t{1} << 20;

  struct Pair {
    std::string key;
    std::string value;
  };
  struct Operation {
    std::string key;
    std::string value{};
    std::string eraseUntil{};  // If set, it erases from `key` up to this, and puts nothing.
    int64_t lease = 0;
  };
  struct Condition {
    std::string key;
    std::optional<std::string> value;  // Nothing: the key is absent.
  };
  struct Page {
    std::vector<Pair> pairs;
    bool more = false;
  };

  // One try takes at most `tryTime` at first, and a call `patience` in all.
  Etcd(EtcdSettings settings, std::chrono::milliseconds tryTime,
       std::chrono::milliseconds patience);
  ~Etcd();

  // At revision zero, the latest.
  Page range(const std::string& from, const std::string& until, size_t limit, int64_t revision = 0);
  std::optional<std::string> get(const std::string& key, int64_t revision = 0);
  // False if a condition fails, which it may also do because an unanswered try had worked.
  bool transact(const std::vector<Condition>& conditions, const std::vector<Operation>& operations);
  void compact(int64_t revision);

  int64_t grantLease(std::chrono::seconds lifetime);
  // How long it now has; zero if it has ended.
  std::chrono::seconds renewLease(int64_t lease);
  void revokeLease(int64_t lease);

  // As of the last answer.
  [[nodiscard]] int64_t revision() const;
  [[nodiscard]] std::string name() const;

private:
  class Members;

  EtcdSettings settings_;
  std::string prefix_;
  std::unique_ptr<Members> members_;
};

}  // namespace heddle
