#pragma once

#include <optional>
#include <stdexcept>
#include <stop_token>
#include <string>
#include <vector>

#include "actors/model/error.hpp"

namespace heddle {

// Holds the leader's name, for as long as its lease lasts.
constexpr const char* kLeaderKey = "leader";

// No member answered, so a write may or may not have happened. It is not an Error, which would be
// taken for a refusal.
struct EtcdSilent : std::runtime_error {
  using runtime_error::runtime_error;
};

// A read asked for a revision that etcd no longer keeps.
struct EtcdCompacted : Error {
  using Error::Error;
};

// All that the store needs of etcd, so that a test can stand in for it. Keys are below the
// cluster's prefix. A call throws Error if etcd refuses it, and EtcdSilent if nobody answers.
class KeyValues {
public:
  // What one transaction may hold, with room under etcd's default limits for its comparisons.
  static constexpr size_t kMostOperations = 120;
  static constexpr size_t kMostBytes = size_t{1} << 20;

  struct Pair {
    std::string key;
    std::string value;
    int64_t createdAt = 0;  // Both are revisions.
    int64_t changedAt = 0;
    int64_t version = 0;  // How often it has been put since it was created.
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
  struct Range {
    std::string from;
    std::string until;
    int64_t revision = 0;  // Zero: the latest.
    bool keysOnly = false;
  };
  struct Page {
    std::vector<Pair> pairs;
    bool more = false;
  };
  // Of one member, in bytes.
  struct Space {
    uint64_t quota = 0;
    uint64_t file = 0;  // The quota applies to this, which shrinks only when it is defragmented.
    uint64_t used = 0;
  };

  virtual ~KeyValues() = default;

  virtual Page range(const Range& range, size_t limit) = 0;
  // False if a condition fails, which it may also do because an unanswered try had worked.
  virtual bool transact(const std::vector<Condition>& conditions,
                        const std::vector<Operation>& operations) = 0;
  // Discards the history of every key in etcd, whatever its prefix.
  virtual void compact(int64_t revision) = 0;
  // Outside the prefix. False too if this user may not look there.
  virtual bool holdsOtherKeys() = 0;
  // Nothing if etcd does not say.
  virtual std::optional<Space> space() = 0;
  // Once a stop is requested, a call that has failed is not tried again.
  virtual void giveUpOn(std::stop_token stop) = 0;

  // As of the last answer.
  [[nodiscard]] virtual int64_t revision() const = 0;
  [[nodiscard]] virtual std::string name() const = 0;

  std::optional<std::string> get(const std::string& key) {
    auto page = range({key, key + '\0'}, 1);
    return page.pairs.empty() ? std::nullopt : std::optional(std::move(page.pairs[0].value));
  }
};

}  // namespace heddle
