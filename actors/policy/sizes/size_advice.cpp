#include "actors/policy/sizes/size_advice.hpp"

#include <algorithm>
#include <bit>
#include <cstdint>
#include <utility>

#include <fmt/core.h>

#include "actors/model/limits.hpp"

namespace heddle {
namespace {

// So many tasks that have succeeded may speak for those that have not.
constexpr uint32_t kEnoughTasksForAdvice = 10;

int64_t nextMultiple(int64_t amount, int64_t step) {
  return (amount + step - 1) / step * step;
}

// A quarter more than the peak, rounded up to a figure that a person would type.
int64_t memoryAbove(uint64_t peakBytes) {
  constexpr int64_t kLeastMarginMib = 32;
  const auto peak =
      static_cast<int64_t>(std::min<uint64_t>(peakBytes / limits::kMib, limits::kMemoryMib));
  const int64_t wanted = peak + std::max(peak / 4, kLeastMarginMib);
  const auto step = static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(wanted)) / 4);
  return nextMultiple(wanted, std::max(step, kLeastMarginMib));
}

// Tenths up to one core, with a quarter to spare. Above that whole ones, since a thread cannot use
// more than one, and a little over is an error of measurement.
int64_t milliCoresAbove(int64_t busiest) {
  constexpr int64_t kCore = 1000;
  const int64_t certain = busiest * 95 / 100;
  return certain <= kCore ? std::min(kCore, nextMultiple(busiest + (busiest / 4), kCore / 10))
                          : nextMultiple(certain, kCore);
}

std::string whyNoSizeIsSafe(wire::AppReport::Reader app) {
  const auto sizing = app.getSizing();
  const bool isBatch = app.getKind() == wire::MasterKind::BATCH;
  const uint32_t total = isBatch ? app.getTasks().getTotal() : 1;
  const uint32_t masterSucceeded = app.getState() == wire::AppState::SUCCEEDED ? 1 : 0;
  const uint32_t succeeded = isBatch ? app.getTasks().getSucceeded() : masterSucceeded;
  // What a killed run needed is known only once its task has succeeded with more.
  if (sizing.getMemoryKills() > 0 &&
      (succeeded < total || sizing.getWholeAtMib() <= sizing.getKilledAtMib())) {
    return fmt::format("a run was killed at {}, and how much it needs is not known",
                       memoryText(sizing.getKilledAtMib()));
  }
  if (succeeded < std::min(total, kEnoughTasksForAdvice)) {
    return total == 1 ? "it has not succeeded"
                      : fmt::format("a suggestion needs {} tasks that succeeded, and it has {}",
                                    std::min(total, kEnoughTasksForAdvice), succeeded);
  }
  return sizing.getWholeRuns() < succeeded ? "not all of its runs were measured" : "";
}

}  // namespace

SizeAdvice adviseOnSize(wire::AppReport::Reader app) {
  if (std::string why = whyNoSizeIsSafe(app); !why.empty()) {
    return {.whyNone = std::move(why)};
  }
  const auto sizing = app.getSizing();
  const int64_t busiest = sizing.getBusiestMilliCores();
  return {.size =
              Resources{busiest > 0 ? milliCoresAbove(busiest) : sizing.getAsked().getMilliCores(),
                        memoryAbove(sizing.getPeakBytes())}};
}

double meanCoresOf(wire::Sizing::Reader sizing) {
  return sizing.getRunSeconds() > 0 ? sizing.getCpuSeconds() / sizing.getRunSeconds() : 0;
}

}  // namespace heddle
