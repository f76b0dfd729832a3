#include "actors/policy/commands/inline_scripts.hpp"

#include <string>
#include <utility>
#include <vector>

#include <doctest/doctest.h>

namespace heddle::unit {
namespace {

using Arguments = std::vector<std::string>;

// Those of a few characters that are refused inside a line.
std::string refusedBy(const Arguments& command) {
  const InlineScripts scripts(command);
  std::string refused;
  for (const char letter : std::string(";$'\"\\@")) {
    refused += scripts.dangerIn(std::string{'a', letter, 'b'}).empty() ? "" : std::string{letter};
  }
  return refused;
}

const std::string kAllOfAShells = ";$'\"\\";

}  // namespace

TEST_CASE("inline scripts: a script is found behind options, operands and wrappers") {
  for (const Arguments& command :
       std::vector<Arguments>{{"/bin/bash5.2", "-ec", "echo {}"},
                              {"bash", "-o", "pipefail", "+x", "-c", "echo {}"},
                              {"bash", "--rcfile", "rc", "--norc", "-c", "echo {}"},
                              {"nice", "sh", "-c", "echo {}"},
                              {"su", "ann", "-c", "echo {}"},
                              {"su", "--command=echo {}"},
                              {"su", "--command", "echo {}"},
                              {"su", "--shell=/a", "-c", "echo {}"},
                              {"env", "-S", "sh -c echo {}"}}) {
    CHECK_MESSAGE(refusedBy(command) == kAllOfAShells, command.at(1));
  }
  for (const Arguments& command : std::vector<Arguments>{{"echo", "a; {}"},
                                                         {"sh", "script.sh", "-c", "a {}"},
                                                         {"su", "a", "b", "c", "-c", "a {}"},
                                                         {"sh", "-c", "echo \"$1\"", "-", "{}"},
                                                         {"sh", "-c", " {} "},
                                                         {"sh", "-c"}}) {
    CHECK_MESSAGE(refusedBy(command).empty(), command.back());
  }
}

TEST_CASE("inline scripts: a shell's quotes protect a line, unless they are in doubt") {
  const std::string inDouble = "$\"\\";
  for (const auto& row : std::vector<std::pair<std::string, std::string>>{
           {"echo '{}'", "'"},
           {"echo \"{}\"", inDouble},
           {"echo 'a' {}", kAllOfAShells},
           {"echo \"it's {}\"", inDouble},
           {"echo '\"`\\' '{}'", "'"},
           {"echo \\' '{}'", "'"},
           {"echo \"$(cat {})\"", kAllOfAShells},
           {"echo \"$(cat '{}')\"", "'"},
           {"echo \"$( (a) ) {}\"", inDouble},
           {"echo \"${a_1} # << case {}\"", inDouble},
           {"[[ a ]] && echo '{}' | sort", "'"},
           {"test 1 -eq '{}'", "'"},
           {"sh a.sh '{}'", "'"},
           {"echo \"\\{}\"", kAllOfAShells},
           {"echo `a` '{}'", kAllOfAShells},
           {"echo \"${a:-{}}\"", kAllOfAShells},
           {"cat <<E\n'{}'", kAllOfAShells},
           {"echo $'{}'", kAllOfAShells},
           {"case a in a) echo '{}';; esac", kAllOfAShells},
           {"a # b\necho '{}'", kAllOfAShells},
           {"eval '{}'", kAllOfAShells},
           {"echo '{}' | bash", kAllOfAShells},
           {"[[ 1 -eq '{}' ]]", kAllOfAShells},
           {"python3 -c 'print({})'", kAllOfAShells}}) {
    CHECK_MESSAGE(refusedBy({"sh", "-c", row.first}) == row.second, row.first);
  }
}

TEST_CASE("inline scripts: other languages have their own special characters") {
  CHECK(refusedBy({"python3", "-W", "ignore", "-c", "print({})"}) == ";'\"");
  CHECK(refusedBy({"python3", "-c", "print('{}')"}) == "'\\");
  CHECK(refusedBy({"python3", "-c", "print('a', \"\\\"{}\")"}) == "\"\\");
  CHECK(refusedBy({"python3", "-c", "os.system('a {}')"}) == kAllOfAShells);
  CHECK(refusedBy({"perl", "-e", "print \"{}\""}) == "$\"\\@");
  CHECK(refusedBy({"perl", "-e", "`a`; print '{}'"}) == kAllOfAShells);
  CHECK(refusedBy({"awk", "-v", "a={}", "/\"{}\"/"}) == "\"\\");
}

TEST_CASE("inline scripts: white space may separate arguments, but not break a word or a name") {
  const auto accepts = [](const std::string& script, const std::string& line) {
    const InlineScripts scripts({"sh", "-c", script},
                                [](const std::string& name) { return name == "a file"; });
    return scripts.dangerIn(line).empty();
  };
  for (const char* script : {"echo {}", "{} a", "a;{};b", "cat '{}.txt'"}) {
    CHECK_MESSAGE(accepts(script, "a b"), script);
  }
  for (const char* script : {"cat a{}", "cat {}.txt", "cat < {}", "cat > {}"}) {
    CHECK_MESSAGE(!accepts(script, "a b"), script);
    CHECK_MESSAGE(accepts(script, "a~b#"), script);
  }
  for (const char* line : {"a file", "a  b", "a\tb", "~a", "a #b"}) {
    CHECK_MESSAGE(!accepts("echo {}", line), line);
  }
}

TEST_CASE("inline scripts: a refusal names the character, the program and the remedy") {
  CHECK(InlineScripts({"perl", "-e", "print '{}'"}).dangerIn("it's") ==
        "the line holds a single quote, which perl could act on where {} stands in its script; "
        "write $ENV{HEDDLE_TASK_INPUT} there instead");
  CHECK(InlineScripts({"sh", "-c", "a {}"}).dangerIn("a;b").starts_with("the line holds ';',"));
}

}  // namespace heddle::unit
