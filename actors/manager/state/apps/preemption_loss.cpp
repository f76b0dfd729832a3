#include "actors/manager/state/apps/preemption_loss.hpp"

namespace heddle::manager {

PreemptionLoss::PreemptionLoss(wire::PreemptionLoss::Reader stored)
    : size_(Resources::from(stored.getSize())),
      consumed_{stored.getConsumed().getCoreSeconds(), stored.getConsumed().getMibSeconds()},
      masters_(stored.getMasters()) {}

void PreemptionLoss::add(wire::ContainerReport::Reader preempted) {
  size_ += Resources::from(preempted.getContainer().getSize());
  consumed_.addEnded(preempted);
  masters_ += preempted.getContainer().getHoldsMaster() ? 1 : 0;
}

void PreemptionLoss::write(wire::AppReport::Builder out) const {
  if (size_ != Resources()) {
    auto loss = out.initLostToPreemption();
    size_.write(loss.initSize());
    consumed_.write(loss.initConsumed());
    loss.setMasters(masters_);
  }
}

}  // namespace heddle::manager
