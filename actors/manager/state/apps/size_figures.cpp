#include "actors/manager/state/apps/size_figures.hpp"

#include <algorithm>

#include "actors/model/limits.hpp"
#include "actors/policy/sizes/memory_range.hpp"

namespace heddle::manager {

SizeFigures::SizeFigures(wire::Sizing::Reader stored)
    : asked_(Resources::from(stored.getAsked())),
      maxMemoryMib_(stored.getMaxMemoryMib()),
      runs_(stored.getRuns()),
      peakBytes_(stored.getPeakBytes()),
      cpuSeconds_(stored.getCpuSeconds()),
      runSeconds_(stored.getRunSeconds()),
      wholeRuns_(stored.getWholeRuns()),
      busiestMilliCores_(stored.getBusiestMilliCores()),
      memoryKills_(stored.getMemoryKills()),
      killedAtMib_(stored.getKilledAtMib()),
      wholeAtMib_(stored.getWholeAtMib()) {}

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
  ++runs_;
  peakBytes_ = std::max(peakBytes_, usage.getPeakBytes());
  cpuSeconds_ += static_cast<double>(usage.getCpuMicros()) / 1e6;
  runSeconds_ += static_cast<double>(ranMs) / 1e3;
  if (outgrewItsMemory(ended)) {
    ++memoryKills_;
    killedAtMib_ = std::max(killedAtMib_, limitMib);
  } else if (exit.getReason() == wire::ExitReason::EXITED && exit.getStatus() == 0) {
    ++wholeRuns_;
    wholeAtMib_ = std::max(wholeAtMib_, limitMib);
    if (ranMs >= kShortestTellingMs) {
      const uint64_t mean =
          std::clamp<uint64_t>(usage.getCpuMicros() / ranMs, 1, limits::kMilliCores);
      busiestMilliCores_ = std::max(busiestMilliCores_, static_cast<int64_t>(mean));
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
  out.setRuns(runs_);
  out.setPeakBytes(peakBytes_);
  out.setCpuSeconds(cpuSeconds_);
  out.setRunSeconds(runSeconds_);
  out.setWholeRuns(wholeRuns_);
  out.setBusiestMilliCores(busiestMilliCores_);
  out.setMemoryKills(memoryKills_);
  out.setKilledAtMib(killedAtMib_);
  out.setWholeAtMib(wholeAtMib_);
}

}  // namespace heddle::manager
