// Work with a long time limit fills the nodes but for scraps, a large task reserves one of them,
// and small tasks then come, with limits that may or may not let them use its space meanwhile.
#include "tests/fault/workloads/workloads.hpp"

namespace heddle::explorer {
namespace {

struct TimedBatch {
  int64_t tasks;
  int64_t cores;
  int64_t timeLimitMs;  // Zero for none. No task lasts long enough to reach one.
  bool gang = false;
};

void submitTimedAfter(Run& run, Duration delay, const TimedBatch& batch) {
  const auto spec = Owned<wire::AppSpec>::build([&](wire::AppSpec::Builder out) {
    out.setQueue(run.dice.pick({"b", "b", "a.x"}));
    out.setMaxAttempts(20);
    out.initCommand().initArguments(1).set(0, "bin/task");
    out.getCommand().setTimeLimitMs(batch.timeLimitMs);
    out.getMaster().initBatch().setTasks(batch.tasks);
    out.initConstraints().setGang(batch.gang);
    Size{batch.cores, 16}.write(out.initSize());
  });
  run.after(delay, [&run, spec] {
    submitWork(run, User::named("root"), {"root", spec, Work::Fate::kExits});
  });
}

}  // namespace

void inviteBackfill(Run& run) {
  Dice& dice = run.dice;
  const int64_t nodes = std::ssize(run.plan.nodes);
  submitTimedAfter(run, Duration(0), {2 * nodes, 750, dice.pick({30'000, 30'000, 14'000, 0})});
  submitTimedAfter(run, Duration(100), {dice.between(1, nodes), 2000, 0, dice.oneIn(4)});
  submitTimedAfter(run, Duration(200),
                   {dice.between(2, 6), 250, dice.pick({8000, 8000, 26'000, 0}), dice.oneIn(4)});
}

}  // namespace heddle::explorer
