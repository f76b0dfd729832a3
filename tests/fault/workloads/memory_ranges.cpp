// Batches with a range of memory, whose tasks need various parts of it, or more.
#include <array>
#include <string>

#include "runtime/sim/driver.hpp"
#include "tests/fault/workloads/workloads.hpp"

namespace heddle::explorer {

void drawMemoryRange(Dice& dice, wire::AppSpec::Builder out) {
  out.getSize().setMemoryMib(dice.pick({128, 256}));
  out.getMaster().getBatch().setMaxMemoryMib(dice.pick({512, 768, 768, 1024, 4096}));
}

bool isTooHungry(const Work& work, const sim::Program& program) {
  constexpr auto kNeedsMib = std::to_array<int64_t>({300, 100, 700, 200, 100, 600, 1100});
  const auto master = work.spec->getMaster();
  return master.isBatch() && master.getBatch().getMaxMemoryMib() > 0 &&
         kNeedsMib.at(std::stoul(program.variable("HEDDLE_TASK_INDEX")) % kNeedsMib.size()) >
             program.container().getSize().getMemoryMib();
}

void outgrowMemory(Run& run, sim::Program& program, Execution& execution) {
  program.after(Duration(run.dice.between(1, 1000)), [&program, &execution] {
    execution.peakBytes = static_cast<uint64_t>(program.container().getSize().getMemoryMib()) << 20;
    execution.doomedTo = wire::ExitReason::OUT_OF_MEMORY;
    program.driver().useMemory(execution.peakBytes + 1);
  });
}

}  // namespace heddle::explorer
