#pragma once

#include <optional>

#include "actors/node/container/driver.hpp"

namespace heddle::node {

// Decides whether a container must be stopped for its scratch space, and when to measure that.
// Looking at the disk is cheap and counting the folder is not, so the folder is counted only if the
// disk has changed, and at once only if the change could matter.
class ScratchCheck {
public:
  // The limit is `askedMib`, or else `usualMib`, or else half of the disk.
  ScratchCheck(uint64_t askedMib, uint64_t usualMib, Instant now);

  // At `nextTimer`. Gives the exit if the container must be killed, and then checks no more.
  std::optional<Exit> check(ContainerDriver& driver);
  void onAlarm(Instant now);

  [[nodiscard]] Instant nextTimer() const { return due_; }
  [[nodiscard]] uint64_t peakBytes() const { return peakBytes_; }

private:
  [[nodiscard]] uint64_t limitBytes() const;
  [[nodiscard]] bool wantsCount(Instant now) const;
  [[nodiscard]] Instant::duration pauseAfterLook(bool changed) const;
  bool lookAtDisk(ContainerDriver& driver);
  void count(ContainerDriver& driver);
  std::optional<Exit> judgeShortage(ContainerDriver& driver);
  [[nodiscard]] Exit overLimit() const;

  uint64_t askedMib_;
  uint64_t usualMib_;
  Instant due_;
  DiskSpace disk_;  // At the last look.
  DiskUse use_;     // By the last count, or by the present one if that has found more.
  uint64_t peakBytes_ = 0;
  // Since the last count began: whether the disk has changed, and the sum of its rises.
  bool stale_ = true;
  uint64_t grownBytes_ = 0;
  bool counting_ = false;
  Instant countBegan_ = Instant::min();
  Instant restsUntil_ = Instant::min();
  Instant asOf_;                 // When the folder last had no more than `use_`.
  Instant shortSince_ = kNever;  // Never, unless the disk was short at the last look.
  bool condemned_ = false;
};

}  // namespace heddle::node
