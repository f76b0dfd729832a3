#include "actors/manager/state/apps/size_figures.hpp"

#include <algorithm>

#include "actors/model/limits.hpp"
#include "actors/policy/sizes/memory_range.hpp"

namespace heddle::manager {

SizeFigures::SizeFigures(wire::Sizing::Reader stored)
    : asked_(Resources::from(stored.getAsked())), maxMemoryMib_(stored.getMaxMemoryMib()) {
  if (stored.getRuns() > 0) {
    runs_.edit() = {.count = stored.getRuns(),
                    .peakBytes = stored.getPeakBytes(),
                    .cpuSeconds = stored.getCpuSeconds(),
                    .seconds = stored.getRunSeconds(),
                    .whole = stored.getWholeRuns(),
                    .busiestMilliCores = stored.getBusiestMilliCores(),
                    .memoryKills = stored.getMemoryKills(),
                    .killedAtMib = stored.getKilledAtMib(),
                    .wholeAtMib = stored.getWholeAtMib()};
  }
}

void SizeFigures::setAsked(wire::AppSpec::Reader spec) {
  if (!spec.getMaster().isUnmanaged()) {
    asked_ = Resources::from(spec.getSize());
    maxMemoryMib_ = MemoryRange::of(spec).maxMib;
  }
}

void SizeFigures::addRun(wire::ContainerReport::Reader ended) {
  // In a shorter run, starting and ending take too much of the time.
  constexpr uint64_t kShortestTellingMs = 1000;
  const auto exit = ended.getExit();
  if (!ended.hasUsage() || exit.getReason() == wire::ExitReason::LAUNCH_FAILED) {
    return;
  }
  const auto usage = ended.getUsage();
  const int64_t limitMib = ended.getContainer().getSize().getMemoryMib();
  const uint64_t ranMs =
      ended.getFinishedAt() - std::min(ended.getFinishedAt(), ended.getStartedAt());
  Runs& runs = runs_.edit();
  ++runs.count;
  runs.peakBytes = std::max(runs.peakBytes, usage.getPeakBytes());
  runs.cpuSeconds += static_cast<double>(usage.getCpuMicros()) / 1e6;
  runs.seconds += static_cast<double>(ranMs) / 1e3;
  if (outgrewItsMemory(ended)) {
    ++runs.memoryKills;
    runs.killedAtMib = std::max(runs.killedAtMib, limitMib);
  } else if (exit.getReason() == wire::ExitReason::EXITED && exit.getStatus() == 0) {
    ++runs.whole;
    runs.wholeAtMib = std::max(runs.wholeAtMib, limitMib);
    if (ranMs >= kShortestTellingMs) {
      const uint64_t mean =
          std::clamp<uint64_t>(usage.getCpuMicros() / ranMs, 1, limits::kMilliCores);
      runs.busiestMilliCores = std::max(runs.busiestMilliCores, static_cast<int64_t>(mean));
    }
  }
}

void SizeFigures::write(wire::AppReport::Builder report) const {
  if (asked_.memoryMib == 0) {
    return;
  }
  auto out = report.initSizing();
  asked_.write(out.initAsked());
  out.setMaxMemoryMib(maxMemoryMib_);
  out.setRuns(runs_->count);
  out.setPeakBytes(runs_->peakBytes);
  out.setCpuSeconds(runs_->cpuSeconds);
  out.setRunSeconds(runs_->seconds);
  out.setWholeRuns(runs_->whole);
  out.setBusiestMilliCores(runs_->busiestMilliCores);
  out.setMemoryKills(runs_->memoryKills);
  out.setKilledAtMib(runs_->killedAtMib);
  out.setWholeAtMib(runs_->wholeAtMib);
}

}  // namespace heddle::manager
