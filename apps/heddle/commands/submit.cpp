#include <unistd.h>

#include "actors/model/error.hpp"
#include "actors/model/text.hpp"
#include "apps/heddle/commands/commands.hpp"
#include "runtime/client/client.hpp"
#include "runtime/client/submit/app_spec.hpp"
#include "runtime/client/submit/environment.hpp"
#include "runtime/client/submit/task_list.hpp"

namespace heddle::cli {

int submit(InteractiveTerminal& terminal, RunOptions options) {
  Submission& submission = options.submission;
  submission.size.set(kGpu, options.gpus.value_or(0));
  const auto timeLimit = submission.command.timeLimit;
  submission.command = commandFromHere(options.arguments);
  submission.command.timeLimit = timeLimit;
  if (options.allVariables) {
    options.matchedVariables = variablesMatching("*");
  }
  for (const auto* entries : {&options.matchedVariables, &options.variables}) {
    std::ranges::copy(*entries, std::back_inserter(submission.command.environment));
  }
  Submission::Constraints& constraints = submission.constraints;
  constraints.strict = !constraints.hosts.empty() || !constraints.racks.empty();
  if (!constraints.strict) {
    constraints.hosts = options.preferredHosts;
    constraints.racks = options.preferredRacks;
  }
  if (options.eachLine) {
    const bool isStdin = options.eachLine == "-";
    const std::string name = isStdin ? "the input" : *options.eachLine;
    const auto namesFile = [](const std::string& line) { return access(line.c_str(), F_OK) == 0; };
    parseLines(isStdin ? readAll(STDIN_FILENO, name, limits::kInputBytes)
                       : readFile(name, limits::kInputBytes),
               name, InlineScripts(options.arguments, namesFile), submission.batch);
  }
  const bool takesStdin =
      !options.detach && !options.dryRun && !options.eachLine && submission.batch.tasks == 1;
  const auto input = takesStdin ? CallerStdin::open() : nullptr;
  WireClient client;
  if (options.dryRun) {
    const Message reply =
        client.call([&](Draft out) { writeAppSpec(submission, out.initDryRun()); });
    terminal.print(printable(view(reply->getExplanation().getText())) + "\n");
    return 0;
  }
  if (!options.detach) {
    return runAttached(client, terminal, std::move(submission), input.get());
  }
  terminal.print(AppId::from(client.submit(submission)->getId()).text() + "\n");
  return 0;
}

int kill(InteractiveTerminal& terminal, const AppId& app) {
  WireClient client;
  const bool byUs = client.tryKill(app);
  const AppReport report = awaitEnd(client, terminal, app);
  terminal.notice(byUs ? fmt::format("application {} was killed", app.number)
                       : fmt::format("application {} had already ended: {}", app.number,
                                     nameOf(report->getState())));
  return 0;
}

int move(Terminal& terminal, const AppId& app, const std::string& queue) {
  const AppStatus moved = Client().move(app, queue);
  terminal.notice(fmt::format("application {} is now in queue '{}'", app.number, moved.queue));
  return 0;
}

int prioritise(Terminal& terminal, const AppId& app, int32_t priority) {
  Client().prioritise(app, priority);
  terminal.notice(fmt::format("application {} now has priority {}", app.number, priority));
  return 0;
}

}  // namespace heddle::cli
