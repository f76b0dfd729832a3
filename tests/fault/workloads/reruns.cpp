// Users ask what an application ran, and run its work again.
#include "runtime/client/submit/rerun_spec.hpp"
#include "tests/fault/workloads/workloads.hpp"

namespace heddle::explorer {

void rerunAnything(Run& run) {
  const AppId app = run.anyApp();
  if (!run.keysByApp.contains(app.number)) {
    return;
  }
  const User user = run.dice.oneIn(3) ? User::named(run.dice.pick({"root", "bob"}))
                                      : User::named(run.workOf(app.number).user);
  const auto submitAgain = [&run, user, app](Received answer) {
    const auto stored = run.storedApp(app.number);
    if (!answer.isSpec() || !run.storming || !stored || !run.dice.oneIn(2)) {
      return;
    }
    // The submitter has the values of the variables, which the answer lacks.
    const Work& earlier = run.workOf(app.number);
    if (const auto master = earlier.spec->getMaster(); master.isBatch()) {
      submitWork(run, user,
                 {.user = str(user.identity->getName()),
                  .spec = specForTasks(earlier.spec, stored->getReport(),
                                       TaskNumbers::of(master.getBatch())),
                  .fate = earlier.fate});
    }
  };
  run.clients.ask(user, [&](Draft out) { app.write(out.initGetSpec()); }, submitAgain);
}

}  // namespace heddle::explorer
