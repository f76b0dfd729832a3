#pragma once

#include <cstdint>

#include "actors/manager/state/apps/footprint.hpp"

namespace heddle::manager {

// What the containers that an application lost to preemption add up to.
class PreemptionLoss {
public:
  PreemptionLoss() = default;
  explicit PreemptionLoss(wire::PreemptionLoss::Reader stored);

  // Does nothing unless the container was preempted.
  void add(wire::ContainerReport::Reader preempted);
  void write(wire::AppReport::Builder out) const;

private:
  Resources size_;
  Consumption consumed_;
  uint64_t masters_ = 0;
};

}  // namespace heddle::manager
