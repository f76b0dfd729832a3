#include "actors/appmaster/batch/cancelled_tasks.hpp"

namespace heddle {

CancelledTasks::CancelledTasks(wire::BatchSpec::Reader batch)
    : cancelled_(TaskNumbers::from(batch.getCancelled())),
      all_(cancelled_.empty() ? TaskNumbers() : TaskNumbers::of(batch)) {}

uint32_t CancelledTasks::countFrom(uint32_t position) const {
  return position < all_.size() ? cancelled_.size() - cancelled_.countBelow(all_.at(position)) : 0;
}

// Once a task that is not cancelled comes between, the two lists never agree again. So a bisection
// finds where that is.
uint32_t CancelledTasks::inARowFrom(uint32_t position) const {
  uint32_t least = 0;
  uint32_t most = countFrom(position);
  const uint32_t first = cancelled_.size() - most;
  while (least < most) {
    const uint32_t middle = least + ((most - least) / 2);
    if (cancelled_.at(first + middle) == all_.at(position + middle)) {
      least = middle + 1;
    } else {
      most = middle;
    }
  }
  return least;
}

}  // namespace heddle
