#include "actors/node/container/termination.hpp"

#include <algorithm>

#include <fmt/format.h>

namespace heddle::node {
namespace {

constexpr std::chrono::milliseconds kKillInterval{50};

}  // namespace

void Termination::begin(ContainerDriver& driver, std::chrono::milliseconds grace) {
  if (advance(kTerminationTransitions, state_, TerminationEvent::kBegun) && grace.count() > 0) {
    driver.signal(ContainerDriver::Signal::kTerminate, {});
  }
  due_ = std::min(due_, driver.now() + grace);
}

void Termination::onTimer(ContainerDriver& driver, const Report& started) {
  const Instant now = driver.now();
  if (now < due_) {
    return;
  }
  if (advance(kTerminationTransitions, state_, TerminationEvent::kGraceOver)) {
    stuckAt_ = now + kStuckTime;
  } else if (now >= stuckAt_ &&
             advance(kTerminationTransitions, state_, TerminationEvent::kKillOutlived)) {
    driver.tellKeeper(stuckNotice(started, driver.processes()));
  }
  // Repeated, because a process that was forking leaves a child that the last signal missed.
  driver.signal(ContainerDriver::Signal::kKill, {});
  due_ = driver.now() + (stuck() ? kStuckTime : kKillInterval);
}

Message stuckNotice(const Report& started, const std::vector<ProcessInfo>& survivors) {
  constexpr size_t kMostNamed = 5;
  std::vector<std::string> names;
  for (const auto& [pid, name] : survivors) {
    if (!name.empty() && names.size() < kMostNamed) {
      names.push_back(fmt::format("{} ({})", pid, name));
    }
  }
  return Message::build([&](Draft out) {
    out.setContainerChanged(*started);
    out.getContainerChanged().setStuck(
        fmt::format("process {}{} cannot be killed", fmt::join(names, ", "),
                    survivors.size() > kMostNamed ? " and others" : ""));
  });
}

}  // namespace heddle::node
