// heddle tasks

#include <algorithm>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <fmt/format.h>

#include "actors/model/cancellation.hpp"
#include "actors/model/limits.hpp"
#include "actors/model/resources.hpp"
#include "actors/model/text.hpp"
#include "apps/common/terminal/table.hpp"
#include "apps/heddle/commands/commands.hpp"
#include "apps/heddle/output/json.hpp"
#include "apps/heddle/output/rows.hpp"
#include "runtime/config/enums.hpp"

namespace heddle::cli {
namespace {

struct TaskListing {
  AppId app;
  std::vector<wire::TaskState> states;
  bool json = false;
};

// One word: the status that it exited with, or why it was ended.
std::string shortExitText(wire::ContainerReport::Reader run) {
  if (!run.hasExit()) {
    return "-";
  }
  const auto exit = run.getExit();
  const bool byItself = exit.getReason() == wire::ExitReason::EXITED ||
                        exit.getReason() == wire::ExitReason::SIGNALLED;
  return byItself ? std::to_string(exit.getStatus()) : reasonNameOf(Exit::from(exit));
}

// With its limit, if that is not the same for all.
std::string peakTextOf(wire::Task::Reader task) {
  const auto run = task.getRun();
  if (!run.hasUsage()) {
    return "-";
  }
  const std::string limit = memoryText(run.getContainer().getSize().getMemoryMib());
  return bytesText(run.getUsage().getPeakBytes()) + (task.getMemoryMib() > 0 ? " of " + limit : "");
}

std::vector<std::string> rowOfTask(wire::Task::Reader task) {
  const auto run = task.getRun();
  const bool isTimed = run.getFinishedAt() != 0 || task.getState() == wire::TaskState::RUNNING;
  return {std::to_string(task.getIndex()),
          nameOf(task.getState()),
          std::to_string(task.getRuns()),
          task.hasRun() ? str(run.getContainer().getNode()) : "-",
          shortExitText(run),
          timeText(run.getStartedAt()),
          isTimed ? elapsedText(run.getStartedAt(), run.getFinishedAt()) : "-",
          peakTextOf(task),
          task.getLineNumber() > 0 ? std::to_string(task.getLineNumber()) : "",
          str(task.getLine())};
}

// Gives the tasks a part at a time, so that a batch of any size needs little memory. The last part
// may be empty.
template <class Print>
void forEachPartOfTasks(WireClient& client, const TaskListing& listing, const Print& print) {
  constexpr size_t kPartBytes = 4 * limits::kMib;
  for (std::optional<uint32_t> next = 0; next;) {
    std::vector<TaskReport> part;
    for (size_t bytes = 0; next && bytes < kPartBytes;) {
      const auto page = client.findTasks(listing.app, listing.states, *next);
      for (const auto task : page->getTasks()) {
        bytes += part.emplace_back(task).bytes().size();
      }
      next = page->getMore() ? std::optional(page->getNext()) : std::nullopt;
    }
    measureRunning(part, [&](std::vector<Report>& runs) { client.addUsage(runs); });
    print(part);
  }
}

void printTaskTable(Terminal& terminal, const TaskListing& listing) {
  WireClient client;
  bool isFirst = true;
  forEachPartOfTasks(client, listing, [&](const std::vector<TaskReport>& tasks) {
    Rows rows{
        {"TASK", "STATE", "RUNS", "NODE", "EXIT", "STARTED", "ELAPSED", "PEAK", "LINE", "INPUT"}};
    rows.reserve(tasks.size() + 1);
    for (const TaskReport& task : tasks) {
      rows.push_back(rowOfTask(*task));
    }
    const std::string text = table(rows);
    terminal.print(std::exchange(isFirst, false) ? text : text.substr(text.find('\n') + 1));
  });
}

// One list, with a task on each line.
void printTaskJson(Terminal& terminal, const TaskListing& listing) {
  WireClient client;
  const auto spec = client.spec(listing.app);
  bool isFirst = true;
  forEachPartOfTasks(client, listing, [&](const std::vector<TaskReport>& tasks) {
    std::string text;
    for (const TaskReport& task : tasks) {
      text += std::exchange(isFirst, false) ? "[\n  " : ",\n  ";
      text += toJson(*task, *spec).dump(-1, ' ', true, Json::error_handler_t::replace);
    }
    terminal.print(text);
  });
  terminal.print(isFirst ? "[]\n" : "\n]\n");
}

}  // namespace

void addTasks(Commands& commands) {
  auto& listing = commands.make<TaskListing>();
  auto& command = commands.add("tasks", "List a batch's tasks, with their inputs and results",
                               "heddle tasks 7 --state failed", [&] {
                                 if (listing.json) {
                                   printTaskJson(commands.terminal(), listing);
                                 } else {
                                   printTaskTable(commands.terminal(), listing);
                                 }
                                 return 0;
                               });
  addApp(command, listing.app);
  addEach(
      command, "--state",
      [&](const std::string& word) {
        listing.states.push_back(parseEnum<wire::TaskState>(word, "state"));
      },
      fmt::format("Only tasks in these states: {}",
                  fmt::join(namesOfEnum<wire::TaskState>(), ", ")))
      ->delimiter(',')
      ->type_name("STATE");
  addJson(command, listing.json);
}

}  // namespace heddle::cli
