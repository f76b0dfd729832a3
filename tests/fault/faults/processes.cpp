#include "actors/model/error.hpp"
#include "actors/model/node_faults.hpp"
#include "actors/model/store_keys.hpp"
#include "runtime/config/config.hpp"
#include "tests/fault/run.hpp"

namespace heddle::explorer {
namespace {

using sim::Duration;

// Mostly brief, and sometimes long enough for timeouts to pass.
Duration outage(Run& run) {
  return Duration(run.oneIn(3) ? run.between(5000, 20'000) : run.between(1, 2000));
}

AppId anyApp(Run& run) {
  return run.acknowledged.empty()
             ? AppId{}
             : run.acknowledged.at(run.between(0, std::ssize(run.acknowledged) - 1));
}

std::string anyPeer(Run& run) {
  return run.oneIn(5)
             ? "client"
             : (run.oneIn(4) ? "master-" + std::to_string(anyApp(run).number) : run.anyNode());
}

void killFor(Run& run, const std::string& process) {
  run.cluster.kill(process);
  run.cluster.timeline().after(outage(run), [&run, process] { run.cluster.start(process); });
}

void killSomething(Run& run) {
  const std::string node = run.anyNode();
  switch (run.between(0, 6)) {
    case 0: killFor(run, node); break;
    case 1: run.cluster.kill(node + ".keeper"); break;
    case 2:  // The machine reboots.
      killFor(run, node);
      run.cluster.kill(node + ".keeper");
      break;
    case 3: run.cluster.kill("master-" + std::to_string(anyApp(run).number)); break;
    default: killFor(run, "manager");
  }
}

void crashAnActor(Run& run) {
  const std::string app = std::to_string(anyApp(run).number);
  const std::vector<std::string> actors{
      "manager/manager",          "manager/scheduler",     "manager/store",
      "manager/batch-" + app,     run.anyNode() + "/node", run.anyNode() + ".keeper/keeper",
      "master-" + app + "/master"};
  run.cluster.crash(actors.at(run.between(0, std::ssize(actors) - 1)));
}

void cutALink(Run& run) {
  const std::string peer = anyPeer(run);
  const int64_t ways = run.between(1, 3);
  if (ways != 1) {
    run.cluster.network().cutOneWay("manager", peer);
  }
  if (ways != 2) {
    run.cluster.network().cutOneWay(peer, "manager");
  }
  run.cluster.timeline().after(outage(run),
                               [&run, peer] { run.cluster.network().heal("manager", peer); });
}

void disturbMessages(Run& run) {
  constexpr std::array kKinds{wire::Message::LAUNCH,
                              wire::Message::CONTAINER_ENDED,
                              wire::Message::FORGET,
                              wire::Message::GRANTED,
                              wire::Message::REGISTER_NODE,
                              wire::Message::NODE_REGISTERED,
                              wire::Message::REGISTER_MASTER,
                              wire::Message::SUBMIT,
                              wire::Message::APP,
                              wire::Message::POST,
                              wire::Message::ASK,
                              wire::Message::STOP,
                              wire::Message::FINISH};
  sim::Match match{.times = static_cast<int>(run.between(1, 4))};
  if (!run.oneIn(4)) {
    match.carrying = kKinds.at(run.between(0, kKinds.size() - 1));
  }
  sim::Network& network = run.cluster.network();
  switch (run.between(0, 3)) {
    case 0: network.drop(match); break;
    case 1: network.duplicate(match); break;
    case 2: network.delay(match, outage(run)); break;
    default: network.reorder(match, outage(run));
  }
}

void killAnApp(Run& run) {
  const AppId app = anyApp(run);
  run.killed.insert(app.number);
  run.cluster.callLater(Message::build([&](Draft out) { app.write(out.initKill()); }),
                        [](const Message&) {});
}

void changeQueues(Run& run) {
  run.cluster.callLater(
      Message::build([&](Draft out) {
        if (run.oneIn(2)) {
          anyApp(run).write(out.initMove().initApp());
          out.getMove().setQueue(anyQueue(run));
        } else {
          out.setReload(*Config::parse({"config", randomConfig([&](int64_t least, int64_t most) {
                                          return run.between(least, most);
                                        })})
                             .settings);
        }
      }),
      [](const Message&) {});
}

// The former leader always runs on, unaware.
void changeLeader(Run& run) {
  switch (run.between(0, 3)) {
    case 0:  // It was paused, so what it had decided arrives after its successor has begun.
      run.cluster.network().delay(
          {.from = "manager", .times = static_cast<int>(run.between(1, 20))}, outage(run));
      break;
    case 1: run.cluster.disk().stall(outage(run)); break;  // Its last commit is still on the way.
    case 2: run.cluster.afterSteps(run.between(20, 200), [&run] { run.cluster.failOver(); }); break;
    default: break;
  }
  run.cluster.afterSteps(run.between(1, 20), [&run] { run.cluster.failOver(); });
}

void resumeNode(Run& run, const std::string& node) {
  run.cluster.callLater(Message::build([&](Draft out) { out.setResumeNode(node); }),
                        [&run, node](const Message& answer) {
                          if (answer->isRefused()) {
                            run.cluster.timeline().after(Duration(1000),
                                                         [&run, node] { resumeNode(run, node); });
                          }
                        });
}

// Its shepherds die, or its log disk fills. Never so often that a task would be blamed.
void cutContainersShort(Run& run, const std::string& node) {
  if (++run.nodeFaults > kExcusedNodeFaults) {
    return;
  }
  const Exit exit = run.oneIn(2) ? cutShortByNode("a simulated fault")
                                 : Exit{wire::ExitReason::OUTPUT_LOST, 1, "a simulated fault"};
  run.cluster.machine(node).forEach([&](sim::Program& program) { program.end(exit); });
}

void closeANode(Run& run) {
  const std::string node = run.anyNode();
  if (run.oneIn(2)) {
    cutContainersShort(run, node);
  }
  if (run.oneIn(4)) {
    return;
  }
  if (run.oneIn(2)) {
    run.cluster.machine(node).setHealthProblem("a simulated health problem");
    run.cluster.timeline().after(outage(run),
                                 [&run, node] { run.cluster.machine(node).setHealthProblem(""); });
    return;
  }
  run.cluster.callLater(
      sim::drainRequest(node, Duration(run.between(0, 3000))), [&run, node](const Message&) {
        // Twice, since a delayed copy of the drain may arrive after the first.
        for (const Duration delay : {outage(run), Duration(45'000)}) {
          run.cluster.timeline().after(delay, [&run, node] { resumeNode(run, node); });
        }
      });
}

// No run is long enough for any of these to expire.
std::vector<std::string> keysThatExpire(Run& run) {
  std::vector<std::string> found;
  run.cluster.disk().scan(
      keys::kLive, keys::endOf(keys::kLive), [&](const std::string& key, const Record& record) {
        if (record->isCredential() || record->isReservedId() || record->isApp()) {
          found.push_back(key);
        }
        return true;
      });
  return found;
}

// A hundred days either way, and back. Nothing made before or during that may be deleted for it.
void jumpAClock(Run& run) {
  const auto makeThingsThatExpire = [&run] {
    const auto ignore = [](const Message&) {};
    run.cluster.callLater(Message::build([&](Draft out) { out.setEnrolNode(run.anyNode()); }),
                          ignore);
    run.cluster.callLater(Message::build([](Draft out) { out.setReserveApp(); }), ignore);
  };
  const std::string node = run.anyNode();
  const std::string process = run.oneIn(4) ? (run.oneIn(2) ? node : node + ".keeper") : "manager";
  const Duration start(run.between(0, 200));
  const Duration end = start + outage(run);
  sim::Timeline& timeline = run.cluster.timeline();
  const auto kept = std::make_shared<std::set<std::string>>();
  const auto check = [&run, kept] {
    const auto found = keysThatExpire(run);
    for (const std::string& key : *kept) {
      if (!std::ranges::binary_search(found, key)) {
        throw Error("{} was deleted after a brief jump of a clock", key);
      }
    }
    kept->insert(found.begin(), found.end());
  };
  makeThingsThatExpire();
  timeline.after(start, [&run, process, check, makeThingsThatExpire] {
    check();
    run.cluster.skewClock(process, std::chrono::days(run.oneIn(2) ? 100 : -100));
    makeThingsThatExpire();
  });
  timeline.after(end, [&run, process, check] {
    check();
    run.cluster.skewClock(process, {});
  });
  timeline.after(end + 2 * kTick, check);
}

}  // namespace

void injectRandomFault(Run& run) {
  constexpr int64_t kHourMs = 3'600'000;
  switch (run.between(0, 23)) {
    case 0:
    case 1: crashAnActor(run); break;
    case 2:
    case 3: cutALink(run); break;
    case 4:
    case 5:
    case 6: disturbMessages(run); break;
    case 7: run.cluster.disk().failWrites(outage(run)); break;
    case 8: run.cluster.disk().stall(outage(run)); break;
    case 9:
      run.cluster.skewClock(run.oneIn(2) ? "manager" : run.anyNode() + ".keeper",
                            Duration(run.between(-kHourMs, kHourMs)));
      break;
    case 10:
    case 17: changeLeader(run); break;
    case 18:
    case 19: jumpAClock(run); break;
    case 11: killAnApp(run); break;
    case 12:
    case 13:
    case 14: changeQueues(run); break;
    case 15:
    case 16: closeANode(run); break;
    default: killSomething(run);
  }
}

}  // namespace heddle::explorer
