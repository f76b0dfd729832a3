#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include <fcntl.h>
#include <sys/stat.h>

#include <kj/io.h>

namespace heddle {

using Path = std::filesystem::path;
using Fd = kj::AutoCloseFd;

constexpr mode_t kPrivateFile = 0600;
constexpr mode_t kPrivateFolder = 0700;
constexpr mode_t kTraverseOnlyFolder = 0711;  // Others may pass through it, but not list it.
constexpr mode_t kPublicFile = 0644;
constexpr mode_t kPublicFolder = 0755;

std::string errnoText();
[[noreturn]] void throwSystemError(std::string_view action);

// Throws Error("cannot <action>: <errno's text>") if `result` is negative.
template <class Result>
Result check(Result result, std::string_view action) {
  if (result < 0) {
    throwSystemError(action);
  }
  return result;
}

Fd openFile(const Path& path, int flags, mode_t mode = kPrivateFile);
void makeFolder(const Path& path, mode_t mode);

inline bool isSameFile(const struct stat& one, const struct stat& other) {
  return one.st_dev == other.st_dev && one.st_ino == other.st_ino;
}

// Throws Error if there is more than `limit`.
std::string readAll(int fd, std::string_view name, size_t limit);
std::string readFile(const Path& path, size_t limit);

// Fewer than `size` bytes only at the end of the file.
std::string readAt(int fd, uint64_t offset, size_t size);

// False, with errno set, on failure.
[[nodiscard]] bool writeAll(int fd, std::string_view bytes);

// Readers see the old contents or the new, never a part.
void replaceFile(const Path& path, std::string_view bytes, mode_t mode = kPrivateFile);

// In place, for a small hint whose size never changes. A failure is ignored.
void overwrite(const Path& path, std::string_view bytes, mode_t mode = kPrivateFile);
void syncPath(const Path& path);

}  // namespace heddle
