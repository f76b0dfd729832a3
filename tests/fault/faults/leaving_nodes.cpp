// Nodes that are removed, or stay away until they are pruned. Simulated nodes have no credential to
// lose, so each comes back, perhaps with its old containers.
#include <string>

#include "tests/fault/faults/faults.hpp"

namespace heddle::explorer {

void haveANodeLeave(Run& run) {
  const std::string node = run.dice.among(run.started);
  if (node == "node-1") {
    return;  // Workloads count on the first.
  }
  const auto remove = [&run, node] {
    if (run.storming) {
      run.clients.ask(User::named(run.dice.oneIn(8) ? "alice" : "root"), [&](Draft out) {
        out.initRemoveNode().setNode(run.dice.oneIn(10) ? "nowhere" : node);
        out.getRemoveNode().setForce(!run.dice.oneIn(3));
      });
    }
  };
  const int64_t way = run.dice.between(0, 3);
  if (way == 0) {
    run.triggers.emplace(wire::Message::APP_ASK, remove);  // As work is being placed on it.
    return;
  }
  if (way > 1) {
    run.cluster.kill(node);
    run.after(way == 2 ? run.dice.upTo(kNodeAge) : kNodeAge + 3 * kTick,
              [&run, node] { run.cluster.start(node); });
  }
  if (way < 3) {
    remove();
  }
}

}  // namespace heddle::explorer
