// `heddle rerun`.

#include "runtime/client/submit/rerun.hpp"

#include <absl/strings/str_replace.h>

#include "actors/model/text.hpp"
#include "apps/common/follow/follow.hpp"
#include "apps/common/follow/kill_on_interrupt.hpp"
#include "apps/heddle/commands/commands.hpp"
#include "runtime/client/submit/environment.hpp"
#include "runtime/client/submit/uploads.hpp"

namespace heddle::cli {
namespace {

using Override = std::function<void(SubmissionForm&)>;

struct RerunOptions {
  AppId app;
  Rerun rerun;
  std::vector<Override> overrides;
  std::vector<std::string> matchedVariables;  // By a pattern. A named variable overrides these.
  LogOptions output;
  bool detach = false;
  bool dryRun = false;
};

// Such as "3 tasks of application 7".
std::string workText(const RerunStep& step) {
  const std::string app = fmt::format("application {}", step.earlier->getId().getNumber());
  return step.tasks.size() < step.earlier->getTasks().getTotal()
             ? fmt::format("{} of {}", counted(step.tasks.size(), "task"), app)
             : app;
}

int describePlan(WireClient& client, InteractiveTerminal& terminal, const RerunPlan& plan) {
  const RerunStep& first = plan.steps.front();
  const Message reply = client.call([&](Draft out) { out.setDryRun(*linkedSpec(first, {})); });
  std::string text = fmt::format("it would run {} again", workText(first));
  if (first.earlier->getTasks().getTotal() > 1) {
    text += ": " + clipped(first.tasks.text());
  }
  text += "\n" + printable(view(reply->getExplanation().getText())) + "\n";
  for (size_t index = 1; index < plan.steps.size(); ++index) {
    text += fmt::format("then it would run {} again\n", workText(plan.steps[index]));
  }
  terminal.print(text);
  return 0;
}

std::vector<AppReport> submitPlan(WireClient& client, InteractiveTerminal& terminal,
                                  const RerunPlan& plan) {
  std::vector<AppReport> started = submitRerun(client.submitter(), plan);
  for (size_t index = 0; index < started.size(); ++index) {
    terminal.notice(fmt::format("application {} runs {} again", started[index]->getId().getNumber(),
                                workText(plan.steps[index])));
  }
  return started;
}

// Shows each application in turn, and exits as the first that does not succeed.
int followPlan(WireClient& client, InteractiveTerminal& terminal, RerunPlan& plan,
               CallerStdin* input, const LogOptions& output) {
  RerunStep& first = plan.steps.front();
  first.spec = first.spec.with([&](wire::AppSpec::Builder out) {
    out.getCommand().setAwaitsReader(true);
    out.getCommand().setStdinSource(input != nullptr ? input->source() : wire::StdinSource::NONE);
  });
  std::vector<AppReport> started;
  const auto submitAll = [&] {
    started = submitPlan(client, terminal, plan);
    return started.front();
  };
  const auto commandOf = [&plan](size_t step) {
    return Command::from(plan.steps[step].spec->getCommand());
  };
  int latest = runAttached(client, terminal, commandOf(0), submitAll, input, output);
  int status = latest;
  for (size_t index = 1; index < started.size(); ++index) {
    const AppId app = AppId::from(started[index]->getId());
    if (latest == kInterruptedStatus) {
      client.tryKill(app);
    } else {
      latest = runAttached(
          client, terminal, commandOf(index), [&] { return client.status(app); }, nullptr, output);
      status = status != 0 ? status : latest;
    }
  }
  return status;
}

int rerunApp(InteractiveTerminal& terminal, RerunOptions& options) {
  Rerun& rerun = options.rerun;
  rerun.environment.insert(rerun.environment.begin(), options.matchedVariables.begin(),
                           options.matchedVariables.end());
  rerun.change = changeByOptions([&options](SubmissionForm& form) {
    for (const Override& apply : options.overrides) {
      apply(form);
    }
  });
  const bool attaches = !options.detach && !options.dryRun;
  auto input = attaches ? CallerStdin::open() : nullptr;
  WireClient client;
  RerunPlan plan = planRerun(client.submitter(), options.app, rerun);
  const RerunStep& first = plan.steps.front();
  if (first.earlier->getTasks().getTotal() > 1 || !first.inputs.empty()) {
    input.reset();
  }
  if (first.hadStdin && (!input || input->source() != wire::StdinSource::STREAM)) {
    terminal.notice(
        fmt::format("application {} was given stdin, which is not kept; if it needs it, "
                    "pipe it into this command, without --detach",
                    options.app.number));
  }
  for (const std::string& notice : plan.notices) {
    terminal.notice(notice);
  }
  if (options.dryRun) {
    return describePlan(client, terminal, plan);
  }
  if (attaches) {
    return followPlan(client, terminal, plan, input.get(), options.output);
  }
  for (const AppReport& app : submitPlan(client, terminal, plan)) {
    terminal.print(AppId::from(app->getId()).text() + "\n");
  }
  return 0;
}

// The value is checked at once, and used when the stored one is known.
void addOverride(CLI::App& command, const SubmitOption& option, std::vector<Override>& overrides) {
  const auto* number = std::get_if<SubmitOption::Number>(&option.value);
  const auto* text = std::get_if<SubmitOption::Text>(&option.value);
  const auto* list = std::get_if<SubmitOption::List>(&option.value);
  const auto take = [=, &overrides](const std::string& value) {
    overrides.emplace_back([=](SubmissionForm& form) {
      if (number != nullptr) {
        number->set(form, parseCount(value, number->least, number->most));
      } else {
        (text != nullptr ? text->set : list->add)(form, value);
      }
    });
    SubmissionForm trial;
    overrides.back()(trial);
  };
  const std::string flag(option.flag);
  const std::string help = absl::StrReplaceAll(
      std::string(option.help.substr(0, option.help.find(" (default"))), {{"{}", "each task"}});
  if (list == nullptr) {
    addSingle(command, flag, take, help)
        ->type_name(text != nullptr ? std::string(text->placeholder) : "N");
  } else {
    addEach(command, flag, take, help)
        ->type_name(std::string(list->placeholder))
        ->delimiter(list->splitsAtCommas ? ',' : '\0');
  }
}

void addWhatIsNotKept(CLI::App& command, RerunOptions& options) {
  const auto addVariable = [&options](const std::string& text) {
    if (isVariablePattern(text)) {
      std::ranges::move(variablesMatching(text), std::back_inserter(options.matchedVariables));
    } else {
      options.rerun.environment.push_back(parseVariable(text));
    }
  };
  addEach(command, "--env", addVariable, "Set a variable, or pass on one or all that match")
      ->type_name("NAME[=VALUE]");
  const auto adding = [&options](bool unpack) {
    return [&options, unpack](const std::string& text) {
      options.rerun.files.push_back(parseShipment(text, unpack));
    };
  };
  addEach(command, "--file", adding(false), "Ship this in place of the file of its name")
      ->type_name("PATH|URL[#NAME]");
  addEach(command, "--archive", adding(true), "Likewise, for an archive")
      ->type_name("PATH|URL[#NAME]");
}

}  // namespace

void addRerun(Commands& commands) {
  auto& options = commands.make<RerunOptions>();
  Rerun& rerun = options.rerun;
  auto& command = commands.add("rerun", "Run an application's unsuccessful tasks again",
                               "heddle rerun 7 --memory 8G",
                               [&] { return rerunApp(commands.terminal(), options); });
  addApp(command, options.app);
  auto* all = command.add_flag("--all", rerun.all, "Run every task again");
  const auto parseList = [](const std::string& list) { return TaskNumbers::parse(list).text(); };
  commands.adviseOnRepeat(
      addParsed(command, "--task", rerun.tasks, parseList, "Run these again, like 1,3,7-9")
          ->type_name("LIST")
          ->excludes(all),
      "give one list, like 1,3,7-9");
  command.add_flag("--dependants", rerun.dependants,
                   "Also run those that failed only because they waited for it");
  command.add_flag("--ignore-dependencies", rerun.ignoreDependencies,
                   "Start at once, whatever it was to run after");
  for (const SubmitOption* option : rerunOptions()) {
    addOverride(command, *option, options.overrides);
  }
  addWhatIsNotKept(command, options);
  command.add_flag("--detach", options.detach, "Print each new application's id and return");
  command
      .add_flag("--stream", options.output.stream,
                "Print lines as they come, each labelled with its task")
      ->excludes("--detach");
  command.add_flag("--dry-run", options.dryRun, "Say what it would run, and where");
}

}  // namespace heddle::cli
