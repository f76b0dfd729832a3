#include "runtime/sim/timeline.hpp"

#include <fmt/core.h>

namespace heddle::sim {

void Timeline::after(Duration delay, std::function<void()> event) {
  events_.emplace(now_ + delay, std::move(event));
}

bool Timeline::step(Duration limit) {
  const auto runnable = static_cast<int64_t>(host_.runnable());
  const bool eventDue = !events_.empty() && events_.begin()->first <= now_;
  if (eventDue && oneIn(runnable + 1)) {
    events_.extract(events_.begin()).mapped()();
  } else if (runnable > 0) {
    host_.step(between(0, runnable - 1));
  } else {
    const Duration next = std::min(host_.nextTimer().value_or(Duration::max()),
                                   events_.empty() ? Duration::max() : events_.begin()->first);
    now_ = std::max(now_, std::min(next, limit));
    host_.advanceTo(now_);
    return next <= limit;
  }
  return true;
}

void Timeline::trace(std::string_view who, std::string_view what) const {
  if (tracer) {
    tracer(fmt::format("{:9.3f}  {:<22} {}", static_cast<double>(now_.count()) / 1000, who, what));
  }
}

}  // namespace heddle::sim
