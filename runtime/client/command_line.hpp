#pragma once

#include <map>

#include <CLI/CLI.hpp>
#include <absl/strings/numbers.h>

#include "actors/model/error.hpp"
#include "runtime/client/terminal.hpp"

namespace heddle {

// CLI11 as Heddle's programs use it: every command has an example, and a mistake gets one line.
class CommandLine {
public:
  using Action = std::function<int()>;

  CommandLine(const std::string& program, const std::string& summary, const std::string& example)
      : root_(summary, program) {
    root_.footer("Example:\n  " + example);
    root_.set_version_flag("--version", program + " " + HEDDLE_VERSION);
    root_.require_subcommand(0, 1);
  }

  int run(Terminal& terminal, std::vector<std::string> arguments) {
    // What follows "--" is a user's command. CLI11 would read brackets and subcommand names in it.
    if (const auto dashes = std::ranges::find(arguments, "--"); dashes != arguments.end()) {
      program_.assign(dashes + 1, arguments.end());
      arguments.erase(dashes, arguments.end());
    }
    try {
      std::ranges::reverse(arguments);
      root_.parse(arguments);
    } catch (const CLI::Success& request) {
      return root_.exit(request);
    } catch (const CLI::ExtrasError& mistake) {
      return complain(
          terminal, std::string(mistake.what()) +
                        (programTargets_.contains(chosen()) ? "; put the command after '--'" : ""));
    } catch (const CLI::ParseError& mistake) {
      return complain(terminal, mistake.what());
    } catch (const Error& mistake) {
      terminal.notice(mistake.what());
      return kUsageStatus;
    }
    return dispatch(terminal);
  }

protected:
  CLI::App& add(CLI::App& parent, const std::string& name, const std::string& summary,
                const std::string& example, Action action) {
    CLI::App* command = parent.add_subcommand(name, summary)->footer("Example:\n  " + example);
    if (action) {
      actions_[command] = std::move(action);
    }
    return *command;
  }

  CLI::App& add(const std::string& name, const std::string& summary, const std::string& example,
                Action action) {
    return add(root_, name, summary, example, std::move(action));
  }

  CLI::App& addGroup(const std::string& name, const std::string& summary,
                     const std::string& example) {
    return add(name, summary, example, {});
  }

  void addProgram(CLI::App& command, std::vector<std::string>& target) {
    programTargets_[&command] = &target;
    command.footer(
        "The command and its arguments follow '--', and never pass through a shell.\n\n" +
        command.get_footer());
  }

  // `parse` may throw Error.
  template <class Target, class Parse>
  static CLI::Option* addParsed(CLI::App& command, const std::string& name, Target& target,
                                Parse parse, const std::string& help) {
    return command.add_option_function<std::string>(
        name,
        [&target, name, parse](const std::string& text) {
          try {
            target = parse(text);
          } catch (const Error& error) {
            throw Error("{}{}", name.starts_with('-') ? name + ": " : "", error.what());
          }
        },
        help);
  }

  template <class Target>
  static CLI::Option* addCount(CLI::App& command, const std::string& name, Target& target,
                               int64_t least, int64_t most, const std::string& help) {
    return addParsed(
               command, name, target,
               [least, most](const std::string& text) {
                 int64_t value = 0;
                 if (!absl::SimpleAtoi(text, &value) || value < least || value > most) {
                   throw Error("'{}' is not a whole number from {} to {}", text, least, most);
                 }
                 return value;
               },
               help)
        ->type_name("N");
  }

  static CLI::Option* addRepeated(CLI::App& command, const std::string& name,
                                  std::vector<std::string>& target, const std::string& help) {
    return command.add_option(name, target, help)->allow_extra_args(false);
  }

private:
  static constexpr int kUsageStatus = 2;

  [[nodiscard]] const CLI::App* chosen() const {
    const CLI::App* command = &root_;
    while (!command->get_subcommands().empty()) {
      command = command->get_subcommands().front();
    }
    return command;
  }

  int complain(Terminal& terminal, const std::string& mistake) const {
    std::string path;
    for (const CLI::App* command = chosen(); command != nullptr; command = command->get_parent()) {
      path.insert(0, command->get_name() + " ");
    }
    terminal.notice(fmt::format("{}; see '{}--help'", mistake, path));
    return kUsageStatus;
  }

  int dispatch(Terminal& terminal) {
    const auto action = actions_.find(chosen());
    if (action == actions_.end()) {
      terminal.write(wire::Stream::ERR, root_.help());
      return kUsageStatus;
    }
    const auto target = programTargets_.find(chosen());
    if ((target == programTargets_.end()) != program_.empty()) {
      return complain(terminal, program_.empty() ? "there is no command to run; put one after '--'"
                                                 : "nothing may follow '--' here");
    }
    if (!program_.empty()) {
      *target->second = program_;
    }
    return action->second();
  }

  CLI::App root_;
  std::map<const CLI::App*, Action> actions_;
  std::map<const CLI::App*, std::vector<std::string>*> programTargets_;
  std::vector<std::string> program_;
};

}  // namespace heddle
