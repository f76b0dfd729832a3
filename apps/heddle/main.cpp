// heddle, which leaves a few commands to heddle-manager.
#include "apps/heddle/commands/manager_program.hpp"
#include "apps/heddle/program.hpp"
#include "runtime/os/process.hpp"

namespace heddle::cli {
namespace {

[[noreturn]] void becomeManagerProgram() {
  executeAfresh(siblingProgram("heddle-manager"));
}

}  // namespace

int runManager(const DaemonOptions& /*daemon*/) {
  becomeManagerProgram();
}

int runBackup(Terminal& /*terminal*/, const Path& /*file*/) {
  becomeManagerProgram();
}

int runRestore(Terminal& /*terminal*/, const Path& /*file*/,
               const std::vector<std::string>& /*config*/) {
  becomeManagerProgram();
}

int runInspect(Terminal& /*terminal*/, const Path& /*file*/, bool /*json*/) {
  becomeManagerProgram();
}

}  // namespace heddle::cli

int main(int argc, char** argv) {
  return heddle::cli::runProgram(argc, argv);
}
