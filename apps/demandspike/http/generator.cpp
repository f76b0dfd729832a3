#include "apps/demandspike/http/generator.hpp"

namespace demandspike {
namespace {

constexpr size_t kMostWaiting = 250'000;
constexpr size_t kAdmissionsPerTurn = 65'536;
constexpr Time kLastReplies = 1s;

}  // namespace

Generator::Generator(const Plan& plan, const std::vector<Endpoint>& endpoints, Clock clock,
                     Share share, Pacer pacer)
    : shared_{plan, clock}, pacer_(std::move(pacer)), turn_(share.index) {
  for (const Endpoint& endpoint : endpoints) {
    pools_.emplace_back(shared_, endpoint,
                        plan.shape.closed() ? SIZE_MAX : kMostWaiting / endpoints.size());
  }
  for (const Target& target : plan.targets) {
    const auto endpoint = std::ranges::find(endpoints, target.origin, &Endpoint::origin);
    poolOfTarget_.push_back(&pools_.at(endpoint - endpoints.begin()));
  }
}

void Generator::runUntil(Time moment) {
  for (Time now = shared_.clock.now(); now < moment && !done(now); now = shared_.clock.now()) {
    admit(now);
    Time wakeAt = moment;
    for (Pool& pool : pools_) {
      wakeAt = std::min(wakeAt, pool.dispatch(now));
    }
    wakeAt = std::min(wakeAt, pacer_.exhausted(now) ? kNever : pacer_.nextDue(outstanding()));
    const auto events = shared_.poller.ready();
    std::ranges::for_each(events, Pool::onEvent);
    if (const Time left = events.empty() ? wakeAt - shared_.clock.now() : 0ns;
        left > 0ns && !done(now)) {
      for (Pool& pool : pools_) {
        pool.noteIdle(now);
      }
      shared_.poller.sleep(left);
    }
  }
}

void Generator::admit(Time now) {
  const size_t before = outstanding();
  for (size_t admitted = 0; admitted < kAdmissionsPerTurn; ++admitted) {
    const auto ticket = pacer_.take(now, before + admitted);
    if (!ticket) {
      return;
    }
    const uint32_t target = shared_.requests.targetFor(turn_++);
    poolOfTarget_[target]->submit({*ticket, target});
  }
}

void Generator::stop() {
  pacer_.stop();
  std::ranges::for_each(pools_, &Pool::forgetWaiting);
  runUntil(shared_.clock.now() + kLastReplies);
  std::ranges::for_each(pools_, &Pool::abandonAll);
}

int64_t Generator::settledBefore() const {
  Time oldest = pacer_.horizon(shared_.clock.now());
  for (const Pool& pool : pools_) {
    oldest = std::min(oldest, pool.oldestDue());
  }
  return secondOf(oldest);
}

size_t Generator::outstanding() const {
  size_t count = 0;
  for (const Pool& pool : pools_) {
    count += pool.outstanding();
  }
  return count;
}

}  // namespace demandspike
