#include "runtime/store/sqlite/store_reserve.hpp"

#include <algorithm>
#include <vector>

#include <sys/statvfs.h>
#include <unistd.h>

#include <fmt/core.h>

#include "actors/model/limits.hpp"
#include "actors/model/text.hpp"

namespace heddle {
namespace {

constexpr uint64_t kReserveSlices = 64;
constexpr uint64_t kLargestSliceBytes = 512 * limits::kKib;
constexpr uint64_t kSmallestSliceBytes = 16 * limits::kKib;

// The whole is 32 MiB, or a fortieth of a small disk.
uint64_t sliceBytesOn(const struct statvfs& disk) {
  return std::clamp<uint64_t>(disk.f_blocks * disk.f_frsize / 40 / kReserveSlices,
                              kSmallestSliceBytes, kLargestSliceBytes);
}

// A disk that does not count blocks or files never lacks them.
bool hasRoomFor(const struct statvfs& disk, uint64_t bytes, uint64_t files) {
  return (disk.f_blocks == 0 || disk.f_bavail * disk.f_frsize >= bytes) &&
         (disk.f_files == 0 || disk.f_favail >= files);
}

}  // namespace

StoreReserve::StoreReserve(const Path& store) : folder_(store.parent_path() / "reserve") {}

Path StoreReserve::slice(uint64_t number) const {
  return folder_ / std::to_string(number);
}

bool StoreReserve::releaseIfDiskIsFull() {
  struct statvfs disk{};
  if (statvfs(folder_.c_str(), &disk) < 0 || hasRoomFor(disk, kLargestSliceBytes / 2, 2)) {
    return false;
  }
  whole_ = false;
  for (uint64_t number = 0; number < kReserveSlices; ++number) {
    if (unlink(slice(number).c_str()) == 0) {
      return true;
    }
  }
  return false;
}

std::string StoreReserve::refill() {
  struct statvfs disk{};
  if (whole_ || statvfs(folder_.parent_path().c_str(), &disk) < 0) {
    return "";
  }
  const uint64_t sliceBytes = sliceBytesOn(disk);
  std::vector<Path> missing;
  for (uint64_t number = 0; number < kReserveSlices; ++number) {
    if (struct stat status{}; stat(slice(number).c_str(), &status) < 0 || status.st_size == 0) {
      missing.push_back(slice(number));
    }
  }
  // With some to spare, or the next commit would use it again.
  const uint64_t slices = missing.size() + (kReserveSlices / 4);
  if (!missing.empty() && !hasRoomFor(disk, slices * sliceBytes, slices)) {
    return fmt::format(
        "the disk that holds {} is full, so no new work is taken or started; free {} there, or "
        "kill what fills it",
        folder_.parent_path().string(), bytesText(2 * kReserveSlices * sliceBytes));
  }
  // A failure for another cause, such as a quota, leaves a smaller reserve until the next start.
  mkdir(folder_.c_str(), kPrivateFolder);
  whole_ = true;
  for (const Path& path : missing) {
    const Fd file(open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, kPrivateFile));
    if (file.get() < 0 || posix_fallocate(file, 0, static_cast<off_t>(sliceBytes)) != 0) {
      unlink(path.c_str());
    }
  }
  return "";
}

}  // namespace heddle
