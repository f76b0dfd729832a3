#include "actors/policy/commands/inline_scripts.hpp"

#include <algorithm>
#include <array>
#include <optional>

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <fmt/core.h>

namespace heddle {
namespace {

using Place = InlineScripts::Place;

constexpr const char* kSpecialUnquoted = ";&|<>()$`\\\"'*?[{";
constexpr const char* kSpecialInDoubleQuotes = "\"$`\\";

struct Language {
  std::string_view programs;  // Without version numbers.
  // Any of these letters, in an option, says that a script follows. None: one always does.
  std::string_view flags;
  std::string_view safeSpelling;
  const char* specialInStrings;  // Null for a shell.
};

constexpr std::array<Language, 8> kLanguages{{
    {"sh bash rbash dash ash zsh ksh mksh yash fish csh tcsh $SHELL $BASH su sg runuser flock "
     "script",
     "c", "\"$HEDDLE_TASK_INPUT\"", nullptr},
    {"python pypy", "c", "os.environ[\"HEDDLE_TASK_INPUT\"]", "\\"},
    {"perl", "eE", "$ENV{HEDDLE_TASK_INPUT}", "\\$@"},
    {"ruby", "e", "ENV[\"HEDDLE_TASK_INPUT\"]", "\\#"},
    {"node nodejs", "ep", "process.env.HEDDLE_TASK_INPUT", "\\$"},
    {"Rscript R", "e", "Sys.getenv(\"HEDDLE_TASK_INPUT\")", "\\"},
    {"awk gawk mawk", "", "ENVIRON[\"HEDDLE_TASK_INPUT\"]", "\\"},
    {"julia", "eE", "ENV[\"HEDDLE_TASK_INPUT\"]", "\\$"},
}};

bool isAmong(std::string_view word, std::string_view words) {
  const std::vector<std::string> all = absl::StrSplit(std::string(words), ' ');
  return std::ranges::find(all, word) != all.end();
}

// "python" for "/usr/bin/python3.11".
std::string_view programName(std::string_view argument) {
  argument.remove_prefix(argument.rfind('/') + 1);
  return argument.substr(0, argument.find_last_not_of("0123456789.") + 1);
}

// The script that the program at `index` is given.
std::optional<std::string_view> scriptAfter(const std::vector<std::string>& arguments, size_t index,
                                            const Language& language) {
  // These take a user or a file before their options.
  int operands = isAmong(programName(arguments[index]), "su sg runuser flock script") ? 2 : 0;
  bool announced = language.flags.empty();
  while (++index < arguments.size()) {
    const std::string_view word = arguments[index];
    if (!word.starts_with('-') && !word.starts_with('+')) {
      if (announced || operands-- == 0) {
        return announced ? std::optional(word) : std::nullopt;
      }
    } else if (word.starts_with("--")) {
      const size_t equals = word.find('=');
      announced |= isAmong(word.substr(0, equals), "--command --session-command --eval --print");
      if (announced && equals != std::string_view::npos) {
        return word.substr(equals + 1);
      }
      index += isAmong(word, "--rcfile --init-file") ? 1 : 0;
    } else {
      announced |= word.find_first_of(language.flags) != std::string::npos;
      // As in "-o pipefail", "-W ignore" and "-v name=value".
      const std::string_view takeValues = language.specialInStrings == nullptr ? "oO"
                                          : language.flags.empty()             ? "Ffv"
                                                                               : "WXIr";
      index += takeValues.find(word.back()) != std::string_view::npos ? 1 : 0;
    }
  }
  return std::nullopt;
}

std::vector<std::string> wordsOf(std::string_view script, const char* separators) {
  return absl::StrSplit(std::string(script), absl::ByAnyChar(separators), absl::SkipEmpty());
}

// Whether it gives text to another interpreter, so that quotes protect a line only at first.
bool startsAScript(std::string_view script) {
  const auto words = wordsOf(script, " \t\n;&|()`\"'");
  for (size_t index = 0; index < words.size(); ++index) {
    const std::string_view name = programName(words[index]);
    for (const Language& language : kLanguages) {
      if (isAmong(name, language.programs) && scriptAfter(words, index, language)) {
        return true;
      }
    }
  }
  return false;
}

bool isReadTwice(std::string_view script) {
  const auto isShell = [](const std::string& word) {
    return isAmong(programName(word), kLanguages.front().programs);
  };
  const auto stages = wordsOf(script, "|");
  // Between [[ and ]], bash evaluates what it compares as numbers.
  const bool comparesNumbers =
      script.find("[[") != script.npos &&
      std::ranges::any_of(wordsOf(script, " "), [](const std::string& word) {
        return isAmong(word, "-eq -ne -lt -le -gt -ge");
      });
  return startsAScript(script) || comparesNumbers ||
         std::ranges::any_of(wordsOf(script, " \t\n;&|()`"),
                             [](const std::string& word) {
                               return isAmong(word, "eval trap let ssh watch parallel");
                             }) ||
         std::any_of(std::next(stages.begin(), stages.empty() ? 0 : 1), stages.end(),
                     [&](const std::string& stage) {
                       return std::ranges::any_of(wordsOf(stage, " \t\n;&()"), isShell);
                     });
}

// As in "${name:-word}", which has quoting rules of its own.
bool beginsComplexExpansion(std::string_view text) {
  const auto inside = text.substr(0, text.find('}'));
  return text.starts_with("${") && !std::all_of(inside.begin() + 2, inside.end(), [](char letter) {
           return absl::ascii_isalnum(letter) || letter == '_';
         });
}

Place unquotedPlace(std::string_view script, size_t at) {
  const std::string_view before = script.substr(0, at);
  const std::string_view after = script.substr(at + 2);
  const size_t previous = before.find_last_not_of(" \t");
  const bool isWordOfItsOwn =
      (before.empty() || std::string_view(" \t\n;&|(`").find(before.back()) != before.npos) &&
      (after.empty() || std::string_view(" \t\n;&|)<>`").find(after.front()) != after.npos) &&
      (previous == before.npos || (before[previous] != '<' && before[previous] != '>'));
  return {kSpecialUnquoted, "~#",
          isWordOfItsOwn ? Place::Spaces::kSeparateArguments : Place::Spaces::kBreakAWord};
}

// Follows a shell's quoting. Where that is beyond it, every special character counts.
std::vector<Place> placesInShell(std::string_view script) {
  std::vector<Place> places;
  bool doubtful = isReadTwice(script);
  std::string open;  // The quotes, backquotes and parentheses around this point, innermost last.
  for (size_t at = 0; at < script.size(); ++at) {
    const std::string_view rest = script.substr(at);
    const char inside = open.empty() ? '(' : open.back();
    const bool quoted = inside == '\'' || inside == '"';
    if (rest.starts_with("{}")) {
      places.push_back(!quoted         ? unquotedPlace(script, at)
                       : doubtful      ? Place{kSpecialUnquoted}
                       : inside == '"' ? Place{kSpecialInDoubleQuotes}
                                       : Place{"'"});
    } else if (!open.empty() && rest.front() == (inside == '(' ? ')' : inside)) {
      open.pop_back();
    } else if (inside == '\'') {
      continue;
    } else if (rest.front() == '\\') {
      at += rest.starts_with("\\{}") ? 0 : 1;
    } else if (rest.starts_with("$(")) {
      open += script[++at];
    } else if (rest.front() == '`' || (!quoted && rest.find_first_of("'\"(") == 0)) {
      open += rest.front();
    }
    doubtful |= rest.front() == '`' || beginsComplexExpansion(rest) || rest.starts_with("\\{}") ||
                (!quoted && (rest.starts_with("<<") || rest.starts_with("$'") ||
                             rest.starts_with("case ") || rest.front() == '#'));
  }
  return places;
}

std::vector<Place> placesInProgram(std::string_view script, const char* specialInStrings) {
  const bool runsCommands =
      script.find('`') != script.npos ||
      std::ranges::any_of(wordsOf(script, " \t\n;.,(){}[]=\"'"), [](const std::string& word) {
        return isAmong(word, "system popen getline qx exec execSync eval shell getoutput");
      });
  std::vector<Place> places;
  char quote = 0;
  for (size_t at = 0; at < script.size(); ++at) {
    if (script.substr(at).starts_with("{}")) {
      places.push_back({runsCommands    ? kSpecialUnquoted
                        : quote == 0    ? ";(`\"'"
                        : quote == '\'' ? "'\\"
                                        : quote + std::string(specialInStrings)});
    } else if (quote == 0) {
      quote = script.substr(at).find_first_of("'\"`") == 0 ? script[at] : '\0';
    } else if (script[at] == quote) {
      quote = 0;
    } else if (script[at] == '\\') {
      ++at;
    }
  }
  return places;
}

}  // namespace

InlineScripts::InlineScripts(const std::vector<std::string>& arguments, NamesFile namesFile)
    : namesFile_(std::move(namesFile)) {
  for (size_t index = 0; index < arguments.size(); ++index) {
    const std::string_view name = programName(arguments[index]);
    for (const Language& language : kLanguages) {
      const auto script =
          isAmong(name, language.programs) ? scriptAfter(arguments, index, language) : std::nullopt;
      // A script that is nothing but the line is there to run it.
      if (script && absl::StripAsciiWhitespace(std::string(*script)) != "{}") {
        scripts_.push_back({std::string(name), language.safeSpelling,
                            language.specialInStrings == nullptr
                                ? placesInShell(*script)
                                : placesInProgram(*script, language.specialInStrings)});
      }
    }
  }
  // A whole command in one argument, as for `env -S`.
  for (const std::string& argument : scripts_.empty() ? arguments : std::vector<std::string>()) {
    if (argument.find("{}") != std::string::npos && startsAScript(argument)) {
      scripts_.push_back({"a shell", kLanguages.front().safeSpelling, placesInShell(argument)});
    }
  }
}

std::string InlineScripts::dangerIn(std::string_view line) const {
  return dangerIn(line, "{}", "");
}

std::string InlineScripts::dangerIn(std::string_view value, const std::string& placeholder,
                                    const std::string& variable) const {
  for (const Script& script : scripts_) {
    for (const Place& place : script.places) {
      if (const std::string culprit = culpritIn(value, place); !culprit.empty()) {
        std::string safe(script.safeSpelling);
        if (!variable.empty()) {
          absl::StrReplaceAll({{"HEDDLE_TASK_INPUT", variable}}, &safe);
        }
        return fmt::format(
            "the {} holds {}, which {} could act on where {} stands in its script; write {} there "
            "instead",
            placeholder == "{}" ? "line" : "value", culprit, script.program, placeholder, safe);
      }
    }
  }
  return "";
}

std::string InlineScripts::culpritIn(std::string_view line, const Place& place) const {
  if (const size_t at = line.find_first_of(place.special); at != line.npos) {
    return line[at] == '\'' ? "a single quote" : fmt::format("'{}'", line[at]);
  }
  const bool inShellQuotes = place.special == "'" || place.special == kSpecialInDoubleQuotes;
  if (!inShellQuotes && line.find_first_of("\r\n") != line.npos) {
    return "a line break";
  }
  for (const char special : place.specialAtStart) {
    if (line.starts_with(special) || line.find(std::string{' ', special}) != line.npos) {
      return fmt::format("'{}'", special);
    }
  }
  if (place.spaces == Place::Spaces::kKept || line.find_first_of(" \t") == line.npos) {
    return "";
  }
  // Words with one space between them are a list of arguments, unless they are a file's name.
  const bool isList = place.spaces == Place::Spaces::kSeparateArguments &&
                      line.find('\t') == line.npos && line.find("  ") == line.npos &&
                      !namesFile_(std::string(line));
  return isList ? "" : "white space";
}

}  // namespace heddle
