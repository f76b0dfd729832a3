// Batches whose inputs are lines or rows of a file that has blank lines too.
#include "actors/model/task_numbers.hpp"
#include "actors/policy/commands/rows.hpp"
#include "runtime/client/submit/task_list.hpp"
#include "tests/fault/workloads/workloads.hpp"

namespace heddle::explorer {

std::string awkwardValue(uint32_t index) {
  return fmt::format("{{name}}, \"{}\"\n\\n", index);
}

std::string inputOfTask(wire::BatchSpec::Reader batch, uint32_t index) {
  return batch.hasColumns() ? encodeRow({lineOfTask(index), awkwardValue(index)})
                            : lineOfTask(index);
}

uint32_t lineNumberOfTask(wire::BatchSpec::Reader batch, uint32_t index) {
  const uint32_t position = TaskNumbers::of(batch).countBelow(index);
  return position + 1 + (batch.hasInputName() ? position / 2 : 0);
}

std::string storedInputOf(wire::BatchSpec::Reader batch) {
  const TaskNumbers numbers = TaskNumbers::of(batch);
  std::string stored;
  for (uint32_t position = 0; position < numbers.size(); ++position) {
    const uint32_t index = numbers.at(position);
    appendTaskInput(stored, position, inputOfTask(batch, index), lineNumberOfTask(batch, index));
  }
  return stored;
}

void describeSweep(Run& run, wire::AppSpec::Builder out) {
  auto batch = out.getMaster().getBatch();
  if (run.dice.oneIn(4)) {
    out.getCommand().setStdoutFile(batch.getEachLine() ? "{{{app}}}/{input}" : "{{{app}}}/{task}");
    out.getCommand().setMergesStreams(run.dice.oneIn(2));
  }
  if (!batch.getEachLine() || run.dice.oneIn(4)) {
    return;
  }
  batch.setInputName("sweep");
  if (run.dice.oneIn(2)) {
    copyInto(batch.initColumns(2), std::vector<std::string>{"Name", "Odd value"});
    const std::vector<std::string> arguments{str(out.asReader().getCommand().getArguments()[0]),
                                             "{odd_value}={name}{{name}}"};
    copyInto(out.getCommand().initArguments(arguments.size()), arguments);
  }
}

}  // namespace heddle::explorer
