#include "runtime/node/health/disks.hpp"

#include <sys/statvfs.h>
#include <unistd.h>

#include <fmt/core.h>

#include "actors/model/limits.hpp"
#include "actors/model/text.hpp"
#include "runtime/node/files/folders.hpp"

namespace heddle {
namespace {

constexpr uint64_t kFewestInodes = 100;
constexpr uint64_t kWidestInodeMargin = 100'000;

bool lacksInodes(const struct statvfs& disk) {
  return disk.f_files > 0 && disk.f_favail < kFewestInodes;
}

// Sets errno if it cannot. The file has no name, so a kill leaves nothing behind.
bool canWriteIn(const Path& folder) {
  const Fd file(open(folder.c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, kPrivateFile));
  if (file.get() < 0) {
    return errno == EOPNOTSUPP && access(folder.c_str(), W_OK | X_OK) == 0;
  }
  return writeAll(file, "x");
}

}  // namespace

bool isFullOrFailing(const Path& folder) {
  struct statvfs disk{};
  return statvfs(folder.c_str(), &disk) < 0 || lacksInodes(disk) ||
         disk.f_bavail * disk.f_frsize <
             std::min<uint64_t>(limits::kMib, usualReserve(disk.f_blocks * disk.f_frsize)) ||
         !canWriteIn(folder);
}

node::DiskSpace diskSpace(const Path& folder, wire::NodeSettings::Reader settings) {
  struct statvfs disk{};
  if (statvfs(folder.c_str(), &disk) < 0) {
    return {};
  }
  const uint64_t usual = usualReserve(disk.f_blocks * disk.f_frsize);
  const uint64_t least =
      settings.getMinFreeMib() > 0 ? settings.getMinFreeMib() * limits::kMib : usual;
  return {.size = {disk.f_blocks * disk.f_frsize, disk.f_files},
          .free = {disk.f_bavail * disk.f_frsize, disk.f_favail},
          .reserve = {least, kFewestInodes},
          .margin = {usual, std::min<uint64_t>(kWidestInodeMargin, disk.f_files / 10)}};
}

std::string diskProblem(const Path& folder, wire::NodeSettings::Reader settings) {
  const node::DiskSpace disk = diskSpace(folder, settings);
  if (disk.free.bytes < disk.reserve.bytes) {
    return fmt::format("the disk of {} has less than {} free (node.min_free_disk)", folder.string(),
                       bytesText(disk.reserve.bytes));
  }
  if (disk.size.files > 0 && disk.free.files < disk.reserve.files) {
    return fmt::format("the disk of {} can hold no more files", folder.string());
  }
  if (canWriteIn(folder)) {
    return "";
  }
  const std::string cause = errnoText();
  return fmt::format("cannot write to {}: {}", folder.string(), cause);
}

}  // namespace heddle
