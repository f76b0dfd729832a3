#pragma once

#include <chrono>
#include <optional>
#include <set>
#include <vector>

#include "runtime/config/files.hpp"

namespace heddle {

Path ownProgram();

// Starts a program in a session of its own, with its output appended to `log` if that is given.
pid_t spawnDaemon(const std::vector<std::string>& arguments, const Path& log);

// A null-terminated array for exec. It points into `texts`.
std::vector<char*> pointersTo(const std::vector<std::string>& texts);

// A handle on one process, which stays right even if its number is reused.
class Process {
public:
  static std::optional<Process> open(pid_t pid);

  // False once the process has been reaped.
  bool signal(int number) const;
  [[nodiscard]] bool waitForExit(std::chrono::milliseconds limit) const;
  // Killed or exiting, though not yet gone.
  [[nodiscard]] bool dying() const;
  [[nodiscard]] int descriptor() const { return handle_; }

private:
  Process(pid_t pid, Fd handle) : pid_(pid), handle_(std::move(handle)) {}

  pid_t pid_;
  Fd handle_;
};

// Holds a pid file's lock for as long as it lives, so a file left by a dead daemon misleads nobody.
class PidFile {
public:
  // Throws Error if another process holds it.
  PidFile(const Path& path, const std::string& daemon);

  static std::optional<Process> holder(const Path& path);

private:
  Fd file_;
};

// The descendants of `root`, leaving out the subtrees of `spared`.
std::vector<pid_t> descendantsOf(pid_t root, const std::set<pid_t>& spared = {});

// Living processes that were started with this NAME=value in their environment.
std::vector<pid_t> processesMarked(const std::string& entry);

}  // namespace heddle
