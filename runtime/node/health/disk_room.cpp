#include "runtime/node/health/disk_room.hpp"

#include <algorithm>
#include <chrono>
#include <thread>

#include <sys/file.h>

#include "actors/node/container/scratch_check.hpp"
#include "runtime/node/files/file_cache.hpp"
#include "runtime/node/health/disks.hpp"
#include "runtime/node/logs/log_trimmer.hpp"
#include "runtime/os/logging.hpp"

namespace heddle {
namespace {

// A full disk is waited for this long, and longer while a container is to be stopped for it.
constexpr std::chrono::seconds kFullDiskPatience{2};
constexpr std::chrono::seconds kGivingWayPatience{30};

// So that two who find the disk low do not both free what is wanted. Trimming at once is safe, so
// nobody waits long for a process that may hang.
Fd awaitTurnToTrim(const Path& nodes) {
  Fd folder(open(nodes.c_str(), O_RDONLY | O_CLOEXEC));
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
  try {
    const Fd turn = awaitTurnToTrim(folder.root.parent_path());
    std::vector<Path> logs;
    for (const NodeFolder& each : board.nodes()) {
      if (areOnOneDisk(where, each.work()) && isLow()) {
        FileCache(each.cache()).trim(0);
      }
      if (areOnOneDisk(where, each.logs())) {
        logs.push_back(each.logs());
      }
    }
    if (!logs.empty() && isLow()) {
      const node::DiskSpace disk = diskSpace(where, settings);
      return trimLogs(logs, board, disk,
                      node::scratchOfHeaviestUser(board.notes(where, nullptr), disk.scarcest()),
                      now);
    }
  } catch (const std::exception& error) {
    log(Level::kWarning, "keeper", error.what());
  }
  return "";
}

bool scratchIsGivingWay(const Path& where, wire::NodeSettings::Reader settings,
                        const DiskBoard& board, node::Instant::duration waited) {
  const node::DiskSpace disk = diskSpace(where, settings);
  return waited < kGivingWayPatience && disk.level() == node::DiskLevel::kShort &&
         node::scratchThatCanGiveWay(board.notes(where, nullptr), disk) > 0;
}

bool mayYetHaveRoom(const Path& where, wire::NodeSettings::Reader settings, const DiskBoard& board,
                    node::Instant::duration waited) {
  return waited < kFullDiskPatience || scratchIsGivingWay(where, settings, board, waited);
}

}  // namespace heddle
