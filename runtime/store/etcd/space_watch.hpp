#pragma once

#include <chrono>

#include "runtime/store/etcd/key_values.hpp"

namespace heddle {

// Watches etcd's quota, which its history counts against. A compaction discards the history of all
// who use that etcd, so it makes one only after it has accounted for every revision that etcd keeps
// as this cluster's own, and found no key of anybody else's.
class SpaceWatch {
public:
  using Time = std::chrono::milliseconds;

  // It compacts once `historyBytes` have been written.
  SpaceWatch(KeyValues& etcd, uint64_t historyBytes) : etcd_(etcd), historyBytes_(historyBytes) {}

  // Looks if it is time to. `written` is a total, which only grows.
  void step(Time now, uint64_t written);

  [[nodiscard]] const std::string& shortage() const { return shortage_; }
  // A checkpoint adds to etcd before it frees anything.
  [[nodiscard]] bool hasRoomForCheckpoint() const {
    return !space_ || space_->used < space_->quota / 10 * 9;
  }

private:
  struct Moment {
    Time time{};
    uint64_t written = 0;
    int64_t revision = 0;
  };

  [[nodiscard]] bool isDue(Time now, uint64_t written) const;
  void compactIfDue(const Moment& now);
  bool accountForHistory(int64_t until);
  int64_t oldestRevision(int64_t latest);
  bool isKept(int64_t revision);
  [[nodiscard]] std::string describeShortage() const;

  KeyValues& etcd_;
  uint64_t historyBytes_;
  std::optional<KeyValues::Space> space_;
  std::optional<Moment> lastLook_;
  Moment nextCompaction_;  // One step behind, so that a reader who is under way keeps its revision.
  int64_t ownUntil_ = 1;   // Every revision that etcd keeps, up to this one, is this cluster's.
  int64_t compacted_ = 0;
  bool shared_ = false;
  std::string shortage_;
};

}  // namespace heddle
