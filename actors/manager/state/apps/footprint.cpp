#include "actors/manager/state/apps/footprint.hpp"

#include <algorithm>

namespace heddle::manager {
namespace {

double secondsBetween(uint64_t fromMs, uint64_t untilMs) {
  return (static_cast<double>(untilMs) - static_cast<double>(fromMs)) / 1000;
}

}  // namespace

void Consumption::add(wire::Resources::Reader size, double times) {
  cores += times * static_cast<double>(size.getMilliCores()) / 1000;
  mib += times * static_cast<double>(size.getMemoryMib());
}

void Consumption::addEarlierSizes(wire::ContainerReport::Reader report, uint64_t ranMs,
                                  double times) {
  const auto size = report.getContainer().getSize();
  for (const auto period : report.getResizing().getEarlier()) {
    const uint64_t ms = std::min(ranMs, period.getLengthMs());
    const double seconds = times * secondsBetween(0, ms);
    cores += seconds * static_cast<double>(period.getMilliCores() - size.getMilliCores()) / 1000;
    mib += seconds * static_cast<double>(period.getMemoryMib() - size.getMemoryMib());
    ranMs -= ms;
  }
}

void Consumption::addEnded(wire::ContainerReport::Reader ended) {
  if (ended.getStartedAt() != 0 && ended.getFinishedAt() > ended.getStartedAt()) {
    add(ended.getContainer().getSize(),
        secondsBetween(ended.getStartedAt(), ended.getFinishedAt()));
    addEarlierSizes(ended, ended.getFinishedAt() - ended.getStartedAt(), 1);
  }
}

void Consumption::write(wire::Consumption::Builder out) const {
  out.setCoreSeconds(cores);
  out.setMibSeconds(mib);
}

void Footprint::add(wire::ContainerReport::Reader live, int64_t times) {
  used_ += Resources::from(live.getContainer().getSize()).times(times);
  if (used_.memoryMib == 0) {
    started_ = starts_ = resized_ = {};  // So that no rounding error outlasts the containers.
  } else {
    start(live, times);
  }
}

void Footprint::start(wire::ContainerReport::Reader live, int64_t times) {
  if (live.getStartedAt() != 0) {
    const auto size = live.getContainer().getSize();
    origin_ = origin_ == 0 ? live.getStartedAt() : origin_;
    started_.add(size, static_cast<double>(times));
    starts_.add(size, static_cast<double>(times) * secondsBetween(origin_, live.getStartedAt()));
    resized_.addEarlierSizes(live, UINT64_MAX, static_cast<double>(times));
  }
}

Consumption Footprint::consumed(const Consumption& ended, uint64_t now) const {
  const double seconds = secondsBetween(origin_, now);
  return {ended.cores + std::max(0.0, (started_.cores * seconds) - starts_.cores + resized_.cores),
          ended.mib + std::max(0.0, (started_.mib * seconds) - starts_.mib + resized_.mib)};
}

}  // namespace heddle::manager
