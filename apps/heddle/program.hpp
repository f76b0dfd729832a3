#pragma once

#include <string>

#include "runtime/os/files.hpp"

namespace heddle::cli {

// Runs the command that the arguments name, and returns the exit status.
int runProgram(int argc, char** argv);

// Another of Heddle's programs, which lies beside this one. Throws Error if it cannot be run.
Path siblingProgram(const std::string& name);

// Replaces this process with `program`, which gets the same arguments. Throws Error if that fails.
[[noreturn]] void executeAfresh(const Path& program);

}  // namespace heddle::cli
