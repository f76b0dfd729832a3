#include "apps/heddle/program.hpp"

#include <unistd.h>

#include <absl/strings/str_split.h>

#include "apps/heddle/commands/commands.hpp"
#include "runtime/auth/credential_text.hpp"
#include "runtime/os/process.hpp"

namespace heddle::cli {

int runProgram(int argc, char** argv) {
  const auto arguments = hideSecretArguments(argc, argv);
  InteractiveTerminal terminal("heddle");
  return terminal.guard([&] {
    return Commands(terminal, arguments.empty() ? "" : arguments.front()).run(terminal, arguments);
  });
}

Path siblingProgram(const std::string& name) {
  const Path program = ownProgram().parent_path() / name;
  if (access(program.c_str(), X_OK) < 0) {
    const std::string cause = errnoText();
    throw Error("cannot run {}: {}; keep it beside heddle, from the same build", program.string(),
                cause);
  }
  return program;
}

void executeAfresh(const Path& program) {
  std::vector<std::string> arguments = absl::StrSplit(procFile(getpid(), "cmdline"), '\0');
  arguments.pop_back();
  execv(program.c_str(), pointersTo(arguments).data());
  throwSystemError("run " + program.string());
}

}  // namespace heddle::cli
