#include "runtime/exec/file_cache.hpp"

#include <fstream>
#include <map>

#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "runtime/exec/folders.hpp"

namespace heddle {
namespace {

// Written last, and holds the entry's size.
constexpr const char* kSeal = "seal";

// Closed if the entry is in use and `how` says not to wait, or if it has been dropped meanwhile.
Fd takeEntry(const Path& entry, int how) {
  Fd folder(open(entry.c_str(), O_RDONLY | O_CLOEXEC));
  if (folder.get() < 0 && errno != ENOENT) {
    throwSystemError("open " + entry.string());
  }
  if (folder.get() >= 0 && ::flock(folder, how) < 0) {
    if (errno != EWOULDBLOCK) {
      throwSystemError("lock " + entry.string());
    }
    return {};
  }
  struct stat status{};
  return fstat(folder, &status) == 0 && status.st_nlink > 0 ? std::move(folder) : Fd();
}

void dropEntry(const Path& entry) {
  unlink((entry / kSeal).c_str());
  emptyFolder(entry);
  rmdir(entry.c_str());
}

void seal(const Path& entry) {
  uint64_t bytes = 0;
  for (const auto& file : std::filesystem::recursive_directory_iterator(entry)) {
    struct stat status{};
    lstat(file.path().c_str(), &status);
    bytes += std::max(status.st_size, status.st_blocks * 512);
  }
  overwrite(entry / kSeal, std::to_string(bytes));
}

}  // namespace

bool FileCache::use(const std::string& key, bool keeps, const Step& fill, const Step& take) const {
  const Path entry = folder_ / key;
  const auto isSealed = [&] { return std::filesystem::exists(entry / kSeal); };
  Fd turn;
  for (bool shares = true; turn.get() < 0; shares = !shares) {
    makeFolder(folder_, kPrivateFolder);
    makeFolder(entry, kPrivateFolder);
    turn = takeEntry(entry, shares ? LOCK_SH : LOCK_EX);
    if (isSealed() != shares) {
      turn = nullptr;
    }
  }
  if (isSealed()) {
    futimens(turn, nullptr);
    take(entry);
    return false;
  }
  try {
    emptyFolder(entry);
    fill(entry);
    if (keeps) {
      seal(entry);
    }
    take(entry);
  } catch (const std::exception&) {
    dropEntry(entry);
    throw;
  }
  if (!keeps) {
    dropEntry(entry);
  }
  return keeps;
}

void FileCache::trim(uint64_t capacityBytes, std::filesystem::file_time_type cutoff) const {
  std::multimap<std::filesystem::file_time_type, Path, std::greater<>> newestFirst;
  std::error_code gone;
  for (const auto& entry : std::filesystem::directory_iterator(folder_, gone)) {
    newestFirst.emplace(entry.last_write_time(gone), entry.path());
  }
  uint64_t keptBytes = 0;
  for (const auto& [usedAt, entry] : newestFirst) {
    uint64_t bytes = 0;
    const bool sealed = static_cast<bool>(std::ifstream(entry / kSeal) >> bytes);
    if (sealed && usedAt >= cutoff && keptBytes + bytes <= capacityBytes) {
      keptBytes += bytes;
    } else if (const Fd turn = takeEntry(entry, LOCK_EX | LOCK_NB); turn.get() >= 0) {
      dropEntry(entry);
    }
  }
}

}  // namespace heddle
