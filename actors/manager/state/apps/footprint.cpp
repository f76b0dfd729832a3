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

void Consumption::addEnded(wire::ContainerReport::Reader ended) {
  if (ended.getStartedAt() != 0) {
    add(ended.getContainer().getSize(),
        std::max(0.0, secondsBetween(ended.getStartedAt(), ended.getFinishedAt())));
  }
}

void Consumption::write(wire::Consumption::Builder out) const {
  out.setCoreSeconds(cores);
  out.setMibSeconds(mib);
}

void Footprint::add(wire::ContainerReport::Reader live, int64_t times) {
  const auto size = live.getContainer().getSize();
  used_ += Resources::from(size).times(times);
  if (used_.memoryMib == 0) {
    started_ = starts_ = {};  // So that no rounding error outlasts the containers.
  } else if (live.getStartedAt() != 0) {
    origin_ = origin_ == 0 ? live.getStartedAt() : origin_;
    started_.add(size, static_cast<double>(times));
    starts_.add(size, static_cast<double>(times) * secondsBetween(origin_, live.getStartedAt()));
  }
}

Consumption Footprint::consumed(const Consumption& ended, uint64_t now) const {
  const double seconds = secondsBetween(origin_, now);
  return {ended.cores + std::max(0.0, (started_.cores * seconds) - starts_.cores),
          ended.mib + std::max(0.0, (started_.mib * seconds) - starts_.mib)};
}

}  // namespace heddle::manager
