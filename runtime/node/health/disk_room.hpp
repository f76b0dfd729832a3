#pragma once

#include <chrono>
#include <string>

#include "runtime/config/home.hpp"
#include "runtime/node/health/disk_board.hpp"
#include "schema/config.capnp.h"

namespace heddle {

// If the disk of `where`, one of the node's folders, is low, drops the cached files that are on it
// and then trims the logs that are, of all of the home's nodes. Returns what `trimLogs` does.
std::string makeRoomOnDisk(const Path& where, const NodeFolder& folder,
                           wire::NodeSettings::Reader settings, const DiskBoard& board,
                           std::filesystem::file_time_type now);

// Between the looks of whoever waits for room.
constexpr std::chrono::milliseconds kRoomLookPause{25};

// For one who has `waited` for room on the disk of `where`: whether a container is about to be
// stopped for its scratch space there, or its files are being removed.
bool scratchIsGivingWay(const Path& where, wire::NodeSettings::Reader settings,
                        const DiskBoard& board, node::Instant::duration waited);
// The same, or it is too soon to tell.
bool mayYetHaveRoom(const Path& where, wire::NodeSettings::Reader settings, const DiskBoard& board,
                    node::Instant::duration waited);

}  // namespace heddle
