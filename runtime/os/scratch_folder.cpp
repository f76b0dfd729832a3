#include "runtime/os/scratch_folder.hpp"

#include <array>
#include <csignal>
#include <vector>

#include <sys/file.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

namespace heddle {
namespace {

constexpr const char* kScratchPrefix = ".heddle-scratch-";

void removeScratch(const Path& folder) {
  std::error_code ignored;
  // Freeing a large file is slow. Held open, it is freed only after every name has gone.
  std::vector<Fd> held;
  for (const auto& entry : std::filesystem::directory_iterator(folder, ignored)) {
    held.emplace_back(open(entry.path().c_str(), O_PATH | O_NOFOLLOW | O_CLOEXEC));
  }
  std::filesystem::remove_all(folder, ignored);
}

// The pipe ends when the parent does.
[[noreturn]] void removeAfterParent(int pipe, const Path& folder) {
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    std::ignore = std::signal(signal, SIG_IGN);
  }
  for (char byte = 0; read(pipe, &byte, 1) < 0 && errno == EINTR;) {
  }
  removeScratch(folder);
  _exit(0);
}

}  // namespace

ScratchFolder::ScratchFolder(const Path& parent) {
  removeAbandoned(parent);
  std::array<int, 2> ends{};
  check(pipe2(ends.data(), O_CLOEXEC), "create a pipe");
  const Fd fromParent(ends[0]);
  toCleaner_ = Fd(ends[1]);
  std::string name = (parent / kScratchPrefix).string() + "XXXXXX";
  if (mkdtemp(name.data()) == nullptr) {
    throwSystemError("create a file in " + parent.string());
  }
  path_ = name;
  lock_ = openFile(path_, O_RDONLY);
  ::flock(lock_, LOCK_SH);
  cleaner_ = fork();
  if (cleaner_ == 0) {
    toCleaner_ = nullptr;
    removeAfterParent(fromParent, path_);
  }
  if (cleaner_ > 0) {
    setpgid(cleaner_, cleaner_);  // So that a signal to this process's group spares it.
  }
}

ScratchFolder::~ScratchFolder() {
  removeScratch(path_);
  if (cleaner_ > 0) {
    kill(cleaner_, SIGKILL);
    waitpid(cleaner_, nullptr, 0);
  }
}

void ScratchFolder::removeAbandoned(const Path& parent) {
  std::error_code unreadable;
  for (const auto& entry : std::filesystem::directory_iterator(parent, unreadable)) {
    if (!entry.path().filename().string().starts_with(kScratchPrefix)) {
      continue;
    }
    const Fd folder(open(entry.path().c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
    if (struct stat status{}; fstat(folder, &status) == 0 && status.st_uid == geteuid() &&
                              ::flock(folder, LOCK_EX | LOCK_NB) == 0) {
      removeScratch(entry.path());
    }
  }
}

}  // namespace heddle
