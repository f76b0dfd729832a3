#include "runtime/exec/process.hpp"

#include <csignal>
#include <fstream>
#include <map>
#include <sstream>

#include <poll.h>
#include <spawn.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <absl/strings/numbers.h>

#include "actors/model/error.hpp"

namespace heddle {
namespace {

// Processes come and go while /proc is read; one that has gone reads as empty.
template <class Visit>
void forEachProcess(const char* file, const Visit& visit) {
  for (const auto& entry : std::filesystem::directory_iterator("/proc")) {
    if (pid_t pid = 0; absl::SimpleAtoi(entry.path().filename().string(), &pid)) {
      std::ostringstream text;
      text << std::ifstream(entry.path() / file).rdbuf();
      visit(pid, text.str());
    }
  }
}

flock wholeFile() {
  return {.l_type = F_WRLCK, .l_whence = SEEK_SET};
}

pid_t lockHolder(int file) {
  flock lock = wholeFile();
  return fcntl(file, F_GETLK, &lock) == 0 && lock.l_type != F_UNLCK ? lock.l_pid : 0;
}

}  // namespace

Path ownProgram() {
  return std::filesystem::read_symlink("/proc/self/exe");
}

std::vector<char*> pointersTo(const std::vector<std::string>& texts) {
  std::vector<char*> pointers;
  pointers.reserve(texts.size() + 1);
  for (const std::string& text : texts) {
    pointers.push_back(const_cast<char*>(text.c_str()));
  }
  pointers.push_back(nullptr);
  return pointers;
}

pid_t spawnDaemon(const std::vector<std::string>& arguments, const Path& log) {
  const Fd output = log.empty() ? Fd() : openFile(log, O_WRONLY | O_CREAT | O_APPEND);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  if (!log.empty()) {
    posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, output, STDERR_FILENO);
  }
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
  posix_spawn_file_actions_addchdir_np(&actions, "/");

  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t signals;
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&attributes, &signals);
  sigfillset(&signals);
  posix_spawnattr_setsigdefault(&attributes, &signals);
  posix_spawnattr_setflags(&attributes,
                           POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);

  pid_t pid = 0;
  const int error = posix_spawn(&pid, arguments.front().c_str(), &actions, &attributes,
                                pointersTo(arguments).data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) {
    throw Error("cannot start {}: {}", arguments.front(), std::generic_category().message(error));
  }
  return pid;
}

std::optional<Process> Process::open(pid_t pid) {
  Fd handle(static_cast<int>(syscall(SYS_pidfd_open, pid, 0)));
  return handle.get() < 0 ? std::nullopt : std::optional(Process(pid, std::move(handle)));
}

bool Process::signal(int number) const {
  return syscall(SYS_pidfd_send_signal, handle_.get(), number, nullptr, 0) == 0;
}

bool Process::waitForExit(std::chrono::milliseconds limit) const {
  pollfd exited{handle_, POLLIN, 0};
  return poll(&exited, 1, static_cast<int>(limit.count())) > 0;
}

bool Process::dying() const {
  std::ifstream status(fmt::format("/proc/{}/status", pid_));
  bool hasMemory = false;
  uint64_t pending = 0;
  for (std::string word; status >> word;) {
    hasMemory |= word == "VmSize:";
    if (word == "ShdPnd:") {
      status >> std::hex >> pending;
    }
  }
  return !hasMemory || (pending & (1U << (SIGKILL - 1U))) != 0;
}

PidFile::PidFile(const Path& path, const std::string& daemon)
    : file_(openFile(path, O_RDWR | O_CREAT)) {
  if (flock lock = wholeFile(); fcntl(file_, F_SETLK, &lock) < 0) {
    throw Error("{} is already running, as process {}; stop it first", daemon, lockHolder(file_));
  }
  // The lock is what counts. The text is for people, and a full disk must not stop a start.
  const std::string text = fmt::format("{}\n", getpid());
  std::ignore = writeAll(file_, text) && ftruncate(file_, std::ssize(text)) == 0;
}

std::optional<Process> PidFile::holder(const Path& path) {
  const Fd file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (file.get() < 0 && errno != ENOENT) {
    throwSystemError("open " + path.string());
  }
  const pid_t pid = lockHolder(file);
  auto process = pid > 0 ? Process::open(pid) : std::nullopt;
  return lockHolder(file) == pid ? std::move(process) : std::nullopt;
}

std::vector<pid_t> descendantsOf(pid_t root, const std::set<pid_t>& spared) {
  std::multimap<pid_t, pid_t> children;
  forEachProcess("stat", [&](pid_t pid, const std::string& stat) {
    // "pid (name) state parent ...", where the name may hold anything.
    std::istringstream fields(stat.substr(stat.rfind(')') + 1));
    char state = 0;
    if (pid_t parent = 0; fields >> state >> parent && !spared.contains(pid)) {
      children.emplace(parent, pid);
    }
  });
  std::vector<pid_t> found{root};
  for (size_t next = 0; next < found.size(); ++next) {
    while (const auto child = children.extract(found[next])) {
      found.push_back(child.mapped());
    }
  }
  found.erase(found.begin());
  return found;
}

std::vector<pid_t> processesMarked(const std::string& entry) {
  const std::string needle = '\0' + entry + '\0';
  std::vector<pid_t> found;
  forEachProcess("environ", [&](pid_t pid, const std::string& environment) {
    if (('\0' + environment).find(needle) != std::string::npos) {
      found.push_back(pid);
    }
  });
  return found;
}

}  // namespace heddle
