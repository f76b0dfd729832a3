#include "actors/policy/commands/app_name.hpp"

#include <algorithm>
#include <array>
#include <span>
#include <string_view>

#include <absl/strings/ascii.h>

#include "actors/model/limits.hpp"

namespace heddle {
namespace {

using Words = std::span<const std::string>;

constexpr int kDeepestNesting = 16;

// A program that is there to run something else. Its lists have spaces between their items.
struct Runner {
  enum class Runs : uint8_t { kCommand, kScript };

  std::string_view programs;  // Without version numbers.
  Runs runs;
  std::string_view flags{};   // Options that take no value.
  std::string_view valued{};  // Options that take one, in the same word or the next.
  std::string_view naming{};  // Options whose value is what it runs.
  std::string_view subcommand{};
  size_t operands = 0;  // Between its options and what it runs.
};

constexpr auto kRunsCommand = Runner::Runs::kCommand;
constexpr auto kRunsScript = Runner::Runs::kScript;

constexpr auto kRunners = std::to_array<Runner>({
    {"env", kRunsCommand, "- -i --ignore-environment", "-u --unset -C --chdir"},
    {"nice", kRunsCommand, "", "-n --adjustment"},
    {"ionice", kRunsCommand, "-t", "-c -n"},
    {"nohup setsid exec command", kRunsCommand},
    {"time", kRunsCommand, "-v -p -a --verbose", "-f -o --format --output"},
    {"stdbuf", kRunsCommand, "", "-i -o -e"},
    {"timeout", kRunsCommand, "-v --foreground --preserve-status", "-s -k --signal --kill-after",
     "", "", 1},
    {"taskset", kRunsCommand, "-c -a --cpu-list", "", "", "", 1},
    {"flock", kRunsCommand, "-n -s -x", "-w", "", "", 1},
    {"numactl", kRunsCommand, "-l --localalloc", "-N -m -C -i"},
    {"xvfb-run", kRunsCommand, "-a", "-n -s"},
    {"mpirun mpiexec", kRunsCommand, "--oversubscribe", "-n -np --hostfile --bind-to"},
    {"uv", kRunsCommand, "-q --quiet --frozen --locked --no-sync --no-project --offline --script",
     "-p --python --with --project --directory --extra --group", "-m --module", "run"},
    {"conda mamba micromamba", kRunsCommand, "--no-capture-output --live-stream",
     "-n --name -p --prefix --cwd", "", "run"},
    {"poetry pipenv pdm pixi", kRunsCommand, "", "", "", "run"},
    {"bundle", kRunsCommand, "", "", "", "exec"},
    {"python pypy", kRunsScript, "-u -B -O -OO -E -I -s -S -P -q -b -bb", "-W -X", "-m -um"},
    {"Rscript", kRunsScript, "--vanilla --verbose --no-save --no-restore --no-init-file"},
    {"R", kRunsScript, "--vanilla --no-save --no-echo --slave -q --quiet", "", "-f"},
    {"julia", kRunsScript, "-q --project -O2 -O3", "-t --threads -p --procs"},
    {"perl ruby", kRunsScript, "-w -W", "-I"},
    {"node nodejs php lua", kRunsScript},
    {"java", kRunsScript, "-ea -server", "-cp -classpath --class-path --add-opens", "-jar"},
});

bool isListed(std::string_view word, std::string_view list) {
  while (!list.empty()) {
    const std::string_view item = list.substr(0, list.find(' '));
    if (item == word) {
      return true;
    }
    list.remove_prefix(std::min(list.size(), item.size() + 1));
  }
  return false;
}

std::string_view lastPartOf(std::string_view path) {
  return path.substr(path.rfind('/') + 1);
}

std::string_view withoutVersion(std::string_view program) {
  return program.substr(0, program.find_last_not_of("0123456789.") + 1);
}

// Empty for a placeholder, a variable, an option, a URL or text.
std::string fileNameIn(std::string_view word) {
  const std::string_view name = lastPartOf(word);
  const bool isPlain = std::ranges::all_of(name, [](char letter) {
    return absl::ascii_isalnum(letter) || static_cast<unsigned char>(letter) > 127 ||
           std::string_view("._-+").find(letter) != std::string_view::npos;
  });
  return isPlain && !word.starts_with('-') && word.find_first_of(":=") == word.npos
             ? std::string(name)
             : "";
}

// The words of each simple command, as far as the script is simple. A word that the shell would
// expand keeps its "$", and a command's words end at its first redirection.
std::vector<std::vector<std::string>> simpleCommandsIn(std::string_view script) {
  std::vector<std::vector<std::string>> commands(1);
  bool inWord = false;
  bool redirected = false;
  char quote = 0;
  for (size_t at = 0; at < script.size(); ++at) {
    const char letter = script[at];
    const std::string_view pair = script.substr(at, 2);
    const bool nests =
        letter == '`' || pair == "$(" || (quote == 0 && pair == "$'") ||
        (pair == "${" && script.find_first_of(" \t\n\"';&|", at) < script.find('}', at));
    if ((quote != '\'' && nests) || (quote == 0 && (letter == '(' || pair == "<<"))) {
      commands.back().resize(commands.back().size() - (inWord && !redirected ? 1 : 0));
      break;
    }
    if (quote == 0 && letter == '#' && !inWord) {
      at = std::min(script.find('\n', at), script.size()) - 1;
    } else if (quote == 0 && (letter == '<' || letter == '>' || pair == "&>")) {
      if (inWord && !redirected && commands.back().back().size() == 1) {
        commands.back().pop_back();  // The number of a descriptor.
      }
      redirected = true;
      at += pair.ends_with('&') || pair.ends_with('|') ? 1 : 0;
    } else if (quote == 0 && pair.find_first_of(";&|\n") == 0) {
      commands.emplace_back();
      inWord = redirected = false;
    } else if (quote == 0 && (letter == ' ' || letter == '\t')) {
      inWord = false;
    } else if (quote != '\'' && pair == "\\\n") {
      ++at;
    } else {
      std::string_view text = pair.substr(0, 1);
      if (quote == 0 ? letter == '"' || letter == '\'' : letter == quote) {
        quote = quote == 0 ? letter : '\0';
        text = "";
      } else if (letter == '\\' && quote != '\'') {
        text = script.substr(++at, 1);
      }
      if (!redirected) {
        commands.back().resize(commands.back().size() + (inWord ? 0 : 1));
        commands.back().back() += text;
      }
      inWord = true;
    }
  }
  return commands;
}

Words afterAssignments(Words words) {
  while (!words.empty() && words.front().find('=') != std::string::npos) {
    words = words.subspan(1);
  }
  return words;
}

std::string nameBehind(Words words, int depth);

std::string nameInScript(std::string_view script, int depth) {
  constexpr size_t kBytesRead = 4 * limits::kKib;
  auto commands = simpleCommandsIn(script.substr(0, kBytesRead));
  commands.resize(commands.size() - (script.size() > kBytesRead ? 1 : 0));
  std::string lesser;
  for (const auto& command : commands) {
    const Words words = afterAssignments(command);
    if (words.empty() ||
        isListed(words[0], "set cd export unset source . module ulimit umask trap read exit [") ||
        (words.size() > 1 && words[1] == "activate") || (words.size() == 1 && words[0] == "exec")) {
      continue;
    }
    if (isListed(words[0], "if for while until case select function eval { [[ !")) {
      return "";
    }
    if (!isListed(words[0], "echo printf mkdir rm test date hostname sleep touch true")) {
      return nameBehind(words, depth);
    }
    lesser = lesser.empty() ? words[0] : lesser;
  }
  return lesser;
}

std::string nameRunByShell(Words words, int depth) {
  bool isInline = false;
  for (size_t at = 0; at < words.size(); ++at) {
    const std::string& word = words[at];
    if (!word.starts_with('-') && !word.starts_with('+')) {
      return isInline ? nameInScript(word, depth) : fileNameIn(word);
    }
    if (isListed(word, "-- --login --norc --noprofile --posix")) {
      continue;
    }
    if (word.size() == 1 || word.find_first_not_of("aceflouvxE", 1) != std::string::npos) {
      break;
    }
    isInline = isInline || word.find('c') != std::string::npos;
    at += std::ranges::count(word, 'o');
  }
  return "";
}

// Whether the word is an option together with its value, like "-n10", "-Xmx1g" or "--a=b".
bool holdsItsValue(const Runner& runner, std::string_view word) {
  if (word.starts_with("--")) {
    const std::string_view option = word.substr(0, word.find('='));
    // After these, the other words are the arguments of a script or module.
    return option != word && !isListed(option, "--eval --print --file --module --split-string");
  }
  return word.size() > 2 && (isListed(word.substr(0, 2), runner.valued) ||
                             (runner.programs == "java" && isListed(word.substr(0, 2), "-D -X")));
}

std::string nameRunBy(const Runner& runner, Words words, int depth) {
  size_t at = runner.subcommand.empty() ? 0 : 1;
  if (words.empty() || (at == 1 && words[0] != runner.subcommand)) {
    return "";
  }
  for (; at < words.size() && words[at].starts_with('-'); ++at) {
    if (isListed(words[at], runner.naming)) {
      return at + 1 < words.size() ? fileNameIn(words[at + 1]) : "";
    }
    if (isListed(words[at], runner.valued)) {
      ++at;
    } else if (words[at] != "--" && !isListed(words[at], runner.flags) &&
               !holdsItsValue(runner, words[at])) {
      return "";
    }
  }
  at += runner.operands;
  if (at >= words.size()) {
    return "";
  }
  return runner.runs == kRunsScript ? fileNameIn(words[at])
                                    : nameBehind(afterAssignments(words.subspan(at)), depth);
}

// Empty if not even the first word can be a name.
std::string nameBehind(Words words, int depth) {
  std::string program = words.empty() ? "" : fileNameIn(words[0]);
  if (program.empty() || depth == kDeepestNesting) {
    return program;
  }
  std::string inner;
  if (isListed(withoutVersion(program), "sh bash dash ash zsh ksh")) {
    inner = nameRunByShell(words.subspan(1), depth + 1);
  }
  for (const Runner& runner : kRunners) {
    if (isListed(withoutVersion(program), runner.programs)) {
      inner = nameRunBy(runner, words.subspan(1), depth + 1);
    }
  }
  return inner.empty() ? program : inner;
}

}  // namespace

std::string nameForCommand(const std::vector<std::string>& arguments) {
  std::string name = nameBehind(arguments, 0);
  if (name.empty() && !arguments.empty()) {
    name = lastPartOf(arguments[0]);
  }
  return name.substr(0, limits::kNameBytes);
}

}  // namespace heddle
