// Two queues scatter small tasks over the nodes, and a third then needs most of one node. Clearing
// that takes several victims, and may not be possible within the guarantees. Or the third needs a
// little of every node at once, so that victims may be chosen on some and then spared.
#include "tests/fault/faults/faults.hpp"
#include "tests/fault/workloads/workloads.hpp"

namespace heddle::explorer {
namespace {

// Its tasks need so little memory that cores alone decide who is over a guarantee.
void submitEndless(Run& run, const std::string& queue, int64_t tasks, int64_t cores,
                   bool gang = false) {
  const auto spec = Owned<wire::AppSpec>::build([&](wire::AppSpec::Builder out) {
    out.setQueue(queue);
    out.setMaxAttempts(20);
    out.initCommand().initArguments(1).set(0, "endless");
    out.getMaster().initBatch().setTasks(tasks);
    Size{cores, 16}.write(out.initSize());
    if (gang) {
      out.getConstraints().setGang(true);
      out.getConstraints().initGroup().setName("tasks");
      out.getConstraints().getGroup().setApart(true);
    }
  });
  submitWork(run, User::named("root"), {"root", spec, Work::Fate::kEndless});
}

// Unlike a batch, which stops its own victims, it mostly leaves them for the scheduler to kill.
void submitService(Run& run, const std::string& queue) {
  const auto spec = Owned<wire::AppSpec>::build([&](wire::AppSpec::Builder out) {
    out.setQueue(queue);
    out.setMaxAttempts(20);
    out.initCommand().initArguments(1).set(0, "service");
    out.getMaster().setManaged();
    Size{100, 64}.write(out.initSize());
  });
  submitWork(run, User::named("root"), {"root", spec, Work::Fate::kExits});
}

}  // namespace

void contendForSpace(Run& run) {
  Dice& dice = run.dice;
  std::array<std::string, 3> queues{"a.x", "a.y", "b"};
  std::rotate(queues.begin(), queues.begin() + dice.between(0, 2), queues.end());
  const int64_t nodes = std::ssize(run.plan.nodes);
  if (dice.oneIn(3)) {
    submitService(run, queues[0]);
  } else {
    submitEndless(run, queues[0], dice.between(2 * nodes, 4 * nodes), 500);
  }
  submitEndless(run, queues[1], dice.between(1, 2 * nodes), 500);
  run.after(Duration(dice.between(100, 1500)), [&run, queue = queues[2]] {
    if (run.plan.nodes.size() > 1 && run.dice.oneIn(2)) {
      if (!run.dice.oneIn(3)) {
        makeIll(run, run.dice.among(run.started));
      }
      submitEndless(run, queue, std::ssize(run.plan.nodes), run.dice.pick({500, 750}), true);
      return;
    }
    const int64_t tasks = run.dice.between(1, 2);
    submitEndless(run, queue, tasks, run.dice.pick({1000, 1500, 2000}));
  });
}

}  // namespace heddle::explorer
