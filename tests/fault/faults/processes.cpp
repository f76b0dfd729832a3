// Processes that die, and actors that crash.
#include "tests/fault/faults/faults.hpp"
#include "tests/fault/workloads/workloads.hpp"

namespace heddle::explorer {
namespace {

void crashAnActor(Run& run) {
  const std::string app = std::to_string(run.anyApp().number);
  const std::string node = run.anyNode();
  run.cluster.crash(run.dice.pick<std::string>(
      {"manager/manager", "manager/scheduler", "manager/store", "manager/batch-" + app,
       node + "/node", node + ".keeper/keeper", "master-" + app + "/master"}));
}

// The new manager finishes an application without knowing what it still runs on an absent node.
void finishAnAppWhileNodesAreAway(Run& run) {
  run.cluster.kill("manager");
  for (const std::string& node : run.started) {
    if (!run.dice.oneIn(3)) {
      run.cluster.kill(node);
      run.after(run.dice.upTo(kNodeTimeout), [&run, node] { run.cluster.start(node); });
    }
  }
  run.cluster.start("manager");
  const AppId app = run.anyApp();
  run.cluster.kill(fmt::format("master-{}", app.number));
  killApp(run, User::named("root"), app);
}

}  // namespace

void killForAWhile(Run& run, const std::string& process) {
  run.cluster.kill(process);
  run.after(outage(run), [&run, process] { run.cluster.start(process); });
}

void injectProcessFault(Run& run) {
  const std::string node = run.anyNode();
  switch (run.dice.between(0, 10)) {
    case 0: killForAWhile(run, node); break;
    case 1: run.cluster.kill(node + ".keeper"); break;
    case 2:  // The machine reboots.
      killForAWhile(run, node);
      run.cluster.kill(node + ".keeper");
      break;
    case 3:
    case 4: run.cluster.kill(fmt::format("master-{}", run.anyApp().number)); break;
    case 5:
    case 6:
    case 7: crashAnActor(run); break;
    case 8: finishAnAppWhileNodesAreAway(run); break;
    default: killForAWhile(run, "manager");
  }
}

}  // namespace heddle::explorer
