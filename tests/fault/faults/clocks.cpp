// Clocks that are wrong, or that jump.
#include "tests/fault/faults/faults.hpp"

namespace heddle::explorer {
namespace {

void makeThingsThatExpire(Run& run) {
  const User admin = User::named("root");
  run.clients.ask(admin, [&](Draft out) { out.setEnrolNode("spare-" + run.anyNode()); });
  run.clients.ask(admin, [](Draft out) { out.setReserveApp(); });
}

// A hundred days either way, and back. The check of retention sees that nothing is deleted for it.
void jumpAClock(Run& run) {
  const std::string node = run.anyNode();
  const auto process =
      run.dice.oneIn(4) ? run.dice.pick({node, node + ".keeper"}) : std::string("manager");
  const Duration start = run.dice.upTo(Duration(200));
  makeThingsThatExpire(run);
  run.after(start, [&run, process] {
    run.cluster.skewClock(process, std::chrono::days(run.dice.pick({100, -100})));
    makeThingsThatExpire(run);
  });
  run.after(start + outage(run), [&run, process] { run.cluster.skewClock(process, {}); });
}

}  // namespace

void injectClockFault(Run& run) {
  if (!run.dice.oneIn(3)) {
    jumpAClock(run);
    return;
  }
  constexpr std::chrono::hours kMostSkew{1};
  const std::string process = run.dice.oneIn(2) ? "manager" : run.anyNode() + ".keeper";
  run.cluster.skewClock(process, run.dice.upTo(2 * kMostSkew) - kMostSkew);
}

}  // namespace heddle::explorer
