// A store that fails or is slow, changes of leader, and restores.
#include "runtime/store/backup/backup.hpp"
#include "tests/fault/faults/faults.hpp"
#include "tests/fault/workloads/workloads.hpp"

namespace heddle::explorer {
namespace {

// The former leader runs on, unaware.
void changeLeader(Run& run) {
  const auto failOver = [&run] { run.cluster.failOver(); };
  switch (run.dice.between(0, 3)) {
    case 0: {  // It was paused, so what it had decided arrives after its successor has begun.
      const auto frames = static_cast<int>(run.dice.between(1, 20));
      run.cluster.network().delay({.from = "manager", .times = frames}, outage(run));
      break;
    }
    case 1: run.cluster.disk().stall(outage(run)); break;  // Its last commit is still on the way.
    case 2: run.cluster.afterSteps(run.dice.between(20, 200), failOver); break;
    default: break;
  }
  run.cluster.afterSteps(run.dice.between(1, 20), failOver);
}

// A leader that cannot renew its lease stops transmitting, though it still hears and commits. It
// then ends itself, and a successor starts. If it is cut off, its peers hear nothing of that.
void loseTheLease(Run& run) {
  run.cluster.mute("manager");
  run.after(run.dice.upTo(std::chrono::seconds(3)), [&run] {
    if (run.storming && run.dice.oneIn(2)) {
      run.cluster.failOver();
      return;
    }
    run.cluster.kill("manager");
    run.cluster.start("manager");
  });
}

// The manager restarts with a commit under way, which the store may or may not have applied.
void loseACommitsOutcome(Run& run) {
  run.triggers.emplace(wire::Message::STORE_REQUEST, [&run] {
    if (run.dice.oneIn(2)) {
      run.cluster.crash("manager/store");
    } else {
      run.cluster.disk().loseNextAnswer();
    }
  });
}

}  // namespace

void injectStoreFault(Run& run) {
  switch (run.dice.between(0, 7)) {
    case 0: run.cluster.disk().failWrites(outage(run)); break;
    case 1:
      run.cluster.disk().stall(outage(run));
      if (run.dice.oneIn(2)) {  // Nodes then report containers before the store has answered.
        run.cluster.crash("manager/manager");
      }
      break;
    case 2: loseTheLease(run); break;
    case 3:
    case 4: loseACommitsOutcome(run); break;
    case 5: run.cluster.disk().fill(outage(run)); break;
    default: changeLeader(run);
  }
}

// The backup is of this moment, and the nodes still run what the former cluster gave them.
void restoreFromBackup(Run& run) {
  run.cluster.kill("manager");
  run.cluster.disk().repair();
  run.restoring = true;
  resetAfterRestore(run.cluster.disk(), run.wallClock());
  run.restoring = false;
  mayInterruptClearing(run);
  run.cluster.start("manager");
  for (const AppId& app : run.acknowledged) {
    if (run.dice.oneIn(4)) {
      killApp(run, User::named("root"), app);
    } else if (run.dice.oneIn(2)) {
      run.clients.ask(User::named("root"), [&](Draft out) { app.write(out.initReleaseApp()); });
    }
  }
}

}  // namespace heddle::explorer
