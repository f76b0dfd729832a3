#include <unistd.h>

#include "actors/model/error.hpp"
#include "actors/model/text.hpp"
#include "apps/heddle/commands.hpp"
#include "apps/heddle/task_list.hpp"

namespace heddle::cli {
namespace {

// NAME=value, or NAME for the value that it has here.
std::string variableFrom(const std::string& option) {
  const size_t equals = option.find('=');
  if (option.empty() || equals == 0) {
    throw Error("--env: '{}' names no variable; write NAME or NAME=value", option);
  }
  if (equals != std::string::npos) {
    return option;
  }
  const char* value = std::getenv(option.c_str());
  if (value == nullptr) {
    throw Error("--env: {0} is not set here; export it, or write {0}=value", option);
  }
  return option + "=" + value;
}

}  // namespace

int submit(Terminal& terminal, RunOptions options) {
  Submission& submission = options.submission;
  const auto timeLimit = submission.command.timeLimit;
  submission.command = commandFromHere(options.arguments);
  submission.command.timeLimit = timeLimit;
  for (const std::string& option : options.variables) {
    submission.command.environment.push_back(variableFrom(option));
  }
  if (options.array) {
    parseArray(*options.array, submission.batch);
  } else if (options.eachLine == "-") {
    parseLines(readAll(STDIN_FILENO, "the input", limits::kInputBytes), "the input",
               submission.batch);
  } else if (options.eachLine) {
    parseLines(readFile(*options.eachLine, limits::kInputBytes), *options.eachLine,
               submission.batch);
  }
  Client client;
  if (!options.detach) {
    return runAttached(client, terminal, submission);
  }
  terminal.print(AppId::from(client.submit(submission)->getId()).text() + "\n");
  return 0;
}

int kill(Terminal& terminal, const AppId& app) {
  Client client;
  const bool wasFinished = isFinished(*client.status(app));
  client.loop().wait(client.kill(app));
  AppReport report = client.status(app);
  while (!isFinished(*report)) {
    report = client.loop().wait(client.watch(app, report->getVersion()));
  }
  const bool byUs = !wasFinished && report->getState() == wire::AppState::KILLED;
  terminal.notice(byUs ? fmt::format("application {} was killed", app.number)
                       : fmt::format("application {} had already ended: {}", app.number,
                                     nameOf(report->getState())));
  return 0;
}

}  // namespace heddle::cli
