#pragma once

#include <set>
#include <string>
#include <vector>

#include <sys/types.h>

// What /proc shows of how a container's processes use pipes.
namespace heddle {

// The path of a file, or the name of a pipe. Empty if the descriptor is closed.
std::string descriptorName(pid_t pid, int64_t fd);

// Like "pipe:[1234]", the same for both ends. Empty if the descriptor is closed or no pipe.
std::string pipeName(pid_t pid, int64_t fd);

// Whether a thread of one of these processes sleeps until the pipe has something to read.
bool anyWaitsToRead(const std::vector<pid_t>& processes, const std::string& pipe);

// A container's own stdin, stdout and stderr. The last two may be files.
struct StandardPipes {
  std::string in;
  std::string out;
  std::string err;
};

// The processes that pass what they read from some other pipe on to the container's output, as
// those of `exec > >(sort)` do, with their descendants.
std::set<pid_t> outputFiltersAmong(const std::vector<pid_t>& processes, const StandardPipes& pipes);

bool holdsOutput(pid_t pid, const StandardPipes& pipes);

}  // namespace heddle
