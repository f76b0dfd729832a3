#include "actors/node/container/limit_check.hpp"

#include <utility>

#include <fmt/core.h>

#include "actors/model/resources.hpp"
#include "actors/model/text.hpp"

namespace heddle::node {
namespace {

// Most short tasks end before this, and so are never sampled.
constexpr std::chrono::milliseconds kFirstSampleDelay{100};
constexpr std::chrono::milliseconds kRecountDelay{10};

}  // namespace

LimitCheck::LimitCheck(const ContainerLimits& allowed, Instant now)
    : allowed_(allowed), due_(now + kFirstSampleDelay), memory_(now) {}

std::optional<Exit> LimitCheck::judge(const Measurement& measured, Instant now) {
  record(measured.usage);
  memory_.add(measured.usage.memoryBytes, now);
  auto broken =
      measured.kernel ? judgeByKernel(*measured.kernel) : judgeByCounting(measured.threads);
  if (wasOver_) {
    due_ = now + kRecountDelay;
  } else {
    due_ = measured.interval ? now + *measured.interval : kNever;
  }
  return broken;
}

void LimitCheck::judgeEnd(const Measurement& measured, Exit& exit) {
  using wire::ExitReason;
  record(measured.usage);
  usage_.memoryBytes = 0;
  due_ = kNever;
  if (!measured.kernel) {
    return;
  }
  const auto broken = judgeByKernel(*measured.kernel);
  if (exit.reason != ExitReason::EXITED && exit.reason != ExitReason::SIGNALLED &&
      exit.reason != ExitReason::LAUNCH_FAILED) {
    return;  // It had been told to stop, and that reason stands.
  }
  if (broken) {
    exit = *broken;
  } else if (measured.kernel->refusedFork && !exit.succeeded()) {
    exit.diagnostics =
        fmt::format("it had reached its limit of {} processes and threads (node.processes)",
                    allowed_.processes);
  }
}

void LimitCheck::record(const Usage& measured) {
  usage_ = measured;
  if (filledCgroup_) {
    usage_.peakBytes = allowed_.memoryBytes;
  }
}

std::optional<Exit> LimitCheck::judgeByKernel(const Measurement::Kernel& kernel) {
  const uint64_t percent = allowed_.memoryBytes / 100;
  const bool aboutToBeKilled = kernel.memoryAlarm && usage_.memoryBytes >= 90 * percent;
  if (!aboutToBeKilled && !kernel.killedForMemory) {
    return std::nullopt;
  }
  if (kernel.peakBytes && *kernel.peakBytes < 95 * percent) {
    return Exit::imposed(wire::ExitReason::OUT_OF_MEMORY,
                         "its node ran out of memory; give the node a smaller --memory");
  }
  filledCgroup_ = true;
  usage_.peakBytes = allowed_.memoryBytes;
  return overMemoryLimit(usage_.peakBytes);
}

std::optional<Exit> LimitCheck::judgeByCounting(uint64_t threads) {
  if (threads > allowed_.processes) {
    return Exit::imposed(
        wire::ExitReason::TOO_MANY_PROCESSES,
        fmt::format("it had {} processes and threads, over its limit of {} (node.processes)",
                    threads, allowed_.processes));
  }
  // Twice in a row, because between vfork and exec a parent's memory is counted twice.
  const bool over = usage_.memoryBytes > allowed_.memoryBytes;
  if (std::exchange(wasOver_, over) && over) {
    return overMemoryLimit(usage_.memoryBytes);
  }
  return std::nullopt;
}

Exit LimitCheck::overMemoryLimit(uint64_t usedBytes) const {
  return Exit::imposed(
      wire::ExitReason::OUT_OF_MEMORY,
      fmt::format("used {} of its {} limit; raise --memory",
                  memoryText(static_cast<int64_t>((usedBytes + limits::kMib - 1) / limits::kMib)),
                  memoryText(static_cast<int64_t>(allowed_.memoryBytes / limits::kMib))));
}

}  // namespace heddle::node
