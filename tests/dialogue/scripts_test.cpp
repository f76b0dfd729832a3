// Plays the scripts, and compares what each actor does with what is written there.
#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <doctest/doctest.h>
#include <fmt/format.h>

#include "tests/dialogue/dialogue.hpp"

namespace heddle::dialogue {
namespace {

// The names that a script's `let` lines define.
class Shorthands {
public:
  void define(const std::string& line) {
    const size_t space = line.find(' ');
    bodies_[line.substr(0, space)] = line.substr(space + 1);
  }

  // From the right, so that arguments are expanded first.
  [[nodiscard]] std::string expand(std::string text) const {
    for (size_t at = 0; (at = text.rfind('$')) != std::string::npos;) {
      size_t end = at + 1;
      while (end < text.size() && absl::ascii_isalpha(text[end])) {
        ++end;
      }
      const std::string name = text.substr(at + 1, end - at - 1);
      const auto arguments = takeArguments(text, end);
      text.replace(at, end - at, bodyOf(name, arguments));
    }
    return text;
  }

private:
  static std::vector<std::string> takeArguments(const std::string& text, size_t& at) {
    if (text[at] != '(') {
      return {};
    }
    std::vector<std::string> arguments(1);
    for (int depth = 0; text.at(++at) != ')' || depth > 0;) {
      const char letter = text[at];
      depth += letter == '(' || letter == '[' ? 1 : (letter == ')' || letter == ']' ? -1 : 0);
      if (letter == ',' && depth == 0) {
        arguments.emplace_back();
      } else if (letter != ' ' || !arguments.back().empty()) {
        arguments.back() += letter;
      }
    }
    ++at;
    return arguments;
  }

  [[nodiscard]] std::string bodyOf(const std::string& name,
                                   const std::vector<std::string>& arguments) const {
    std::string body;
    if (name == "text") {
      body.assign(std::stoul(arguments.at(0)), 'x');
    } else if (name == "list" || name == "parts") {
      const char* separator = name == "list" ? ", " : " | ";
      for (int index = 1, count = std::stoi(arguments.at(0)); index <= count; ++index) {
        body += index == 1 ? "" : separator;
        body += absl::StrReplaceAll(arguments.at(1), {{"#", std::to_string(index)}});
      }
    } else {
      body = bodies_.at(name);
      std::string others;
      for (size_t index = 0; index < arguments.size(); ++index) {
        if (absl::StrReplaceAll({{fmt::format("{{{}}}", index + 1), arguments[index]}}, &body) ==
            0) {
          others += ", " + arguments[index];
        }
      }
      absl::StrReplaceAll({{"{...}", others}}, &body);
    }
    return body;
  }

  std::map<std::string, std::string> bodies_;
};

struct Step {
  std::string command;
  size_t lineNumber;
  std::string expected{};
};

std::vector<Step> readSteps(const std::filesystem::path& path) {
  std::vector<Step> steps;
  std::ifstream in(path);
  size_t number = 0;
  for (std::string line; std::getline(in, line);) {
    ++number;
    if (line.starts_with("  ")) {
      steps.back().expected += line + "\n";
    } else {
      steps.push_back({line, number});
    }
  }
  return steps;
}

class Player {
public:
  // Returns what the actor did, as a script would have it.
  std::string play(const std::string& line) {
    if (line.empty() || line.starts_with('#')) {
      return "";
    }
    if (line.starts_with("let ")) {
      shorthands_.define(line.substr(4));
      return "";
    }
    if (line.starts_with("== ")) {
      dialogue_.emplace();
      return "";
    }
    const bool isGiven = line.starts_with("given ");
    const std::vector<std::string> commands =
        absl::StrSplit(shorthands_.expand(line.substr(isGiven ? 6 : 0)), " ; ");
    std::string done;
    for (const std::string& command : commands) {
      for (const std::string& each : dialogue_.value().run(command)) {
        const bool isTrouble = each.find("throws: ") != each.npos || each.starts_with("the audit");
        done += !isGiven || isTrouble ? "  " + each + "\n" : "";
      }
    }
    return done;
  }

private:
  Shorthands shorthands_;
  std::optional<Dialogue> dialogue_;
};

// Returns the script, with what really happened.
std::string playScript(const std::filesystem::path& path, bool compares) {
  Player player;
  std::string rewritten;
  for (const Step& step : readSteps(path)) {
    const std::string where = fmt::format("{}:{}", path.filename().string(), step.lineNumber);
    std::string done;
    try {
      done = player.play(step.command);
    } catch (const std::exception& error) {
      FAIL_CHECK(fmt::format("{}: {}", where, error.what()));
    }
    if (compares) {
      CHECK_MESSAGE(done == step.expected, where);
    }
    rewritten += step.command + "\n" + done;
  }
  return rewritten;
}

}  // namespace

TEST_CASE("dialogues: each actor does what its scripts say") {
  const char* sources = std::getenv("HEDDLE_REWRITE_DIALOGUES");  // NOLINT(concurrency-mt-unsafe)
  const std::vector<std::string> names = absl::StrSplit(HEDDLE_DIALOGUES, ',');
  // The build copies them there.
  const auto copies = std::filesystem::read_symlink("/proc/self/exe").parent_path() / "dialogue";
  for (const std::string& name : names) {
    const auto path = (sources == nullptr ? copies : sources) / name;
    const std::string rewritten = playScript(path, sources == nullptr);
    REQUIRE_MESSAGE(!rewritten.empty(), path.string());
    if (sources != nullptr) {
      std::ofstream(path) << rewritten;
    }
  }
}

}  // namespace heddle::dialogue
