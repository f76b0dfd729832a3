#pragma once

#include <atomic>

#include <sys/wait.h>
#include <unistd.h>

#include <sqlite3.h>

#include "tests/unit/harness.hpp"

namespace heddle::unit {

// Makes SQLite's writes fail or crash from a certain one on.
class FaultyWrites {
public:
  static constexpr int kCrashed = 42;
  enum class Fault : uint8_t { kCrash, kFullDisk };

  FaultyWrites(int soundWrites, Fault fault) {
    left = soundWrites;
    crashes = fault == Fault::kCrash;
    set(reinterpret_cast<sqlite3_syscall_ptr>(&write));
  }
  FaultyWrites(const FaultyWrites&) = delete;
  FaultyWrites& operator=(const FaultyWrites&) = delete;
  ~FaultyWrites() { set(nullptr); }

private:
  static void set(sqlite3_syscall_ptr call) {
    sqlite3_vfs* files = sqlite3_vfs_find(nullptr);
    files->xSetSystemCall(files, "pwrite64", call);
  }

  static ssize_t write(int fd, const void* bytes, size_t size, off64_t offset) {
    if (left-- > 0) {
      return pwrite64(fd, bytes, size, offset);
    }
    if (crashes) {
      std::ignore = pwrite64(fd, bytes, size / 2, offset);
      _exit(kCrashed);
    }
    errno = ENOSPC;
    return -1;
  }

  static inline std::atomic<int> left;
  static inline bool crashes;
};

// Runs `work` in a process that dies in the middle of a write, or else when that is done.
template <class Work>
bool crashesIn(int soundWrites, const Work& work) {
  const pid_t child = fork();
  if (child == 0) {
    try {
      const FaultyWrites writes(soundWrites, FaultyWrites::Fault::kCrash);
      work();
    } catch (const std::exception&) {
      _exit(1);
    }
    _exit(0);
  }
  int status = 0;
  REQUIRE(waitpid(child, &status, 0) == child);
  REQUIRE((status == 0 || WEXITSTATUS(status) == FaultyWrites::kCrashed));
  return status != 0;
}

}  // namespace heddle::unit
