// Links that are cut, and messages that go astray.
#include "tests/fault/faults/faults.hpp"

namespace heddle::explorer {
namespace {

std::string anyPeer(Run& run) {
  if (run.dice.oneIn(5)) {
    return run.dice.pick({"root", "alice", "bob"});
  }
  return run.dice.oneIn(4) ? fmt::format("master-{}", run.anyApp().number) : run.anyNode();
}

void cutALink(Run& run) {
  const std::string peer = anyPeer(run);
  const int64_t ways = run.dice.between(1, 3);
  if (ways != 1) {
    run.cluster.network().cutOneWay("manager", peer);
  }
  if (ways != 2) {
    run.cluster.network().cutOneWay(peer, "manager");
  }
  run.after(outage(run), [&run, peer] { run.cluster.network().heal("manager", peer); });
}

void disturbMessages(Run& run) {
  using Kind = wire::Message;
  sim::Match match{.times = static_cast<int>(run.dice.between(1, 4))};
  if (!run.dice.oneIn(4)) {
    match.carrying = run.dice.pick({Kind::LAUNCH, Kind::CONTAINER_ENDED, Kind::FORGET,
                                    Kind::GRANTED, Kind::REGISTER_NODE, Kind::NODE_REGISTERED,
                                    Kind::REGISTER_MASTER, Kind::SUBMIT, Kind::APP, Kind::POST,
                                    Kind::ASK, Kind::STOP, Kind::RELEASE, Kind::FINISH});
  }
  sim::Network& network = run.cluster.network();
  switch (run.dice.between(0, 3)) {
    case 0: network.drop(match); break;
    case 1: network.duplicate(match); break;
    case 2: network.delay(match, outage(run)); break;
    default: network.reorder(match, outage(run));
  }
}

}  // namespace

void injectNetworkFault(Run& run) {
  if (run.dice.between(1, 5) <= 2) {
    cutALink(run);
  } else {
    disturbMessages(run);
  }
}

}  // namespace heddle::explorer
