#include "runtime/node/health/disk_room.hpp"

#include <algorithm>
#include <chrono>
#include <map>
#include <thread>

#include <sys/file.h>

#include "runtime/node/files/file_cache.hpp"
#include "runtime/node/health/disks.hpp"
#include "runtime/node/logs/log_trimmer.hpp"
#include "runtime/os/logging.hpp"

namespace heddle {
namespace {

bool areOnOneDisk(const Path& one, const Path& other) {
  struct stat first{};
  struct stat second{};
  return stat(one.c_str(), &first) == 0 && stat(other.c_str(), &second) == 0 &&
         first.st_dev == second.st_dev;
}

uint64_t scratchOfHeaviestUser(const DiskBoard& board, node::DiskUnit unit) {
  std::map<uint64_t, uint64_t> byUser;
  uint64_t most = 0;
  for (const node::ScratchNote& note : board.notes(nullptr)) {
    most = std::max(most, byUser[note.user] += note.use.in(unit));
  }
  return most;
}

// So that two who find the disk low do not both free what is wanted. Trimming at once is safe, so
// nobody waits long for a process that may hang.
Fd awaitTurnToTrim(const Path& logs) {
  Fd folder(open(logs.c_str(), O_RDONLY | O_CLOEXEC));
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(10);
  while (::flock(folder, LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK &&
         std::chrono::steady_clock::now() < deadline) {
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
  return folder;
}

}  // namespace

std::string makeRoomOnDisk(const Path& where, const NodeFolder& folder,
                           wire::NodeSettings::Reader settings, const DiskBoard& board,
                           std::filesystem::file_time_type now) {
  const auto isLow = [&] { return diskSpace(where, settings).level() != node::DiskLevel::kRoomy; };
  if (!isLow()) {
    return "";
  }
  const bool holdsScratch = areOnOneDisk(where, folder.work());
  try {
    const Fd turn = awaitTurnToTrim(folder.logs());
    if (holdsScratch && isLow()) {
      FileCache(folder.cache()).trim(0);
    }
    if (areOnOneDisk(where, folder.logs()) && isLow()) {
      const node::DiskSpace disk = diskSpace(where, settings);
      return trimLogs(folder.logs(), board, disk,
                      holdsScratch ? scratchOfHeaviestUser(board, disk.scarcest()) : 0, now);
    }
  } catch (const std::exception& error) {
    log(Level::kWarning, "keeper", error.what());
  }
  return "";
}

}  // namespace heddle
