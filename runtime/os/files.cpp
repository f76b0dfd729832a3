#include "runtime/os/files.hpp"

#include <array>

#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include "actors/model/error.hpp"
#include "actors/model/limits.hpp"

namespace heddle {

std::string errnoText() {
  return std::generic_category().message(errno);
}

void throwSystemError(std::string_view action) {
  throw Error("cannot {}: {}", action, errnoText());
}

Fd openFile(const Path& path, int flags, mode_t mode) {
  const std::string action = "open " + path.string();
  return Fd(check(open(path.c_str(), flags | O_CLOEXEC, mode), action));
}

void makeFolder(const Path& path, mode_t mode) {
  if (std::error_code unreadable; std::filesystem::is_directory(path, unreadable)) {
    return;
  }
  makeFolder(path.parent_path(), kPublicFolder);
  if (mkdir(path.c_str(), mode) < 0 && errno != EEXIST) {
    throwSystemError("create the folder " + path.string());
  }
}

std::string readAll(int fd, std::string_view name, size_t limit) {
  const std::string action = fmt::format("read {}", name);
  std::string text;
  std::array<char, 64 * limits::kKib> buffer;
  while (const ssize_t count = check(read(fd, buffer.data(), buffer.size()), action)) {
    text.append(buffer.data(), count);
    if (text.size() > limit) {
      throw Error("{} is larger than the limit of {} MiB; split it", name, limit / limits::kMib);
    }
  }
  return text;
}

std::string readFile(const Path& path, size_t limit) {
  return readAll(openFile(path, O_RDONLY), path.string(), limit);
}

std::string readAt(int fd, uint64_t offset, size_t size) {
  struct stat status{};
  check(fstat(fd, &status), "read a file");
  const auto length = static_cast<uint64_t>(status.st_size);
  std::string bytes(std::min(size, length - std::min(offset, length)), '\0');
  if (!bytes.empty()) {
    bytes.resize(
        check(pread(fd, bytes.data(), bytes.size(), static_cast<off_t>(offset)), "read a file"));
  }
  return bytes;
}

bool writeAll(int fd, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = write(fd, bytes.data(), bytes.size());
    if (count >= 0) {
      bytes.remove_prefix(count);
    } else if (errno == EAGAIN) {
      pollfd writable{fd, POLLOUT, 0};
      poll(&writable, 1, -1);
    } else if (errno != EINTR) {
      return false;
    }
  }
  return true;
}

void replaceFile(const Path& path, std::string_view bytes, mode_t mode) {
  const Path draft = fmt::format("{}.{}", path.string(), getpid());
  const Fd file = openFile(draft, O_WRONLY | O_CREAT | O_TRUNC, mode);
  if (!writeAll(file, bytes) || fdatasync(file) < 0 || rename(draft.c_str(), path.c_str()) < 0) {
    const std::string cause = errnoText();
    unlink(draft.c_str());
    throw Error("cannot write {}: {}", path.string(), cause);
  }
}

void overwrite(const Path& path, std::string_view bytes, mode_t mode) {
  const Fd file(open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, mode));
  std::ignore = file.get() >= 0 && writeAll(file, bytes);
}

void syncPath(const Path& path) {
  const std::string action = "write " + path.string();
  check(fsync(openFile(path, O_RDONLY)), action);
}

}  // namespace heddle
