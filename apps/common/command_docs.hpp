#pragma once

#include <CLI/CLI.hpp>
#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>
#include <fmt/format.h>

// A program's manual page and shell completions, drawn from its commands so that they stay true.
namespace heddle {

inline std::vector<const CLI::App*> listedCommands(const CLI::App& parent) {
  return parent.get_subcommands([](const CLI::App* each) { return !each->get_group().empty(); });
}

inline std::string roff(const std::string& text) {
  return "\\&" +
         absl::StrReplaceAll(text, {{"\\", "\\e"}, {"-", "\\-"}, {"'", "\\(aq"}, {"\n", "\n\\&"}});
}

inline std::string manualSections(const CLI::App& command, const std::string& path) {
  std::string page = fmt::format(".SS \"{}\"\n{}.\n", roff(path), roff(command.get_description()));
  for (const CLI::Option* option : command.get_options()) {
    if (option != command.get_help_ptr() && !option->get_group().empty()) {
      const bool takesValue = option->nonpositional() && option->get_items_expected_max() > 0;
      page += fmt::format(".TP\n\\fB{}\\fR \\fI{}\\fR\n{}\n", roff(option->get_name()),
                          roff(takesValue ? option->get_type_name() : ""),
                          roff(option->get_description()));
    }
  }
  page += fmt::format(".PP\n.nf\n{}\n.fi\n", roff(command.get_footer()));
  for (const CLI::App* below : listedCommands(command)) {
    page += manualSections(*below, path + " " + below->get_name());
  }
  return page;
}

inline std::string manualPage(const CLI::App& program) {
  const std::string& name = program.get_name();
  return fmt::format(
      ".TH {} 1 \"\" \"Heddle {}\"\n.SH NAME\n{} \\- {}\n.SH SYNOPSIS\n\\fB{}\\fR \\fICOMMAND\\fR "
      "[\\fIOPTION\\fR...]\n"
      ".SH COMMANDS\n{}.SH ENVIRONMENT\n.TP\n.B HEDDLE_HOME\nThe state folder of the cluster to "
      "use. Without it: your own cluster if that runs, else that in /var/lib/heddle, else your "
      "saved login.\n.SH SEE ALSO\nThe guides in /usr/share/doc/heddle.\n",
      absl::AsciiStrToUpper(name), HEDDLE_VERSION, name, program.get_description(), name,
      absl::StrReplaceAll(manualSections(program, name), {{"..\n", ".\n"}}));
}

// Completions of the last word, one on each line. With none, the shell offers files.
inline std::string completions(const CLI::App& program, const std::vector<std::string>& words) {
  if (words.empty() || std::find(words.begin(), words.end() - 1, "--") != words.end() - 1) {
    return "";
  }
  const CLI::App* command = &program;
  for (auto word = words.begin(); word + 1 != words.end(); ++word) {
    for (const CLI::App* below : listedCommands(*command)) {
      command = below->get_name() == *word ? below : command;
    }
  }
  std::string lines;
  const auto offer = [&](const std::string& candidate) {
    lines += candidate.starts_with(words.back()) ? candidate + "\n" : "";
  };
  for (const CLI::App* below : listedCommands(*command)) {
    offer(below->get_name());
  }
  for (const CLI::Option* option : command->get_options()) {
    if (words.back().starts_with('-') && !option->get_group().empty() &&
        !option->get_lnames().empty()) {
      offer("--" + option->get_lnames().front());
    }
  }
  return lines;
}

}  // namespace heddle
