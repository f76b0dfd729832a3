#pragma once

#include <string>

#include "runtime/config/home.hpp"
#include "runtime/node/health/disk_board.hpp"
#include "schema/config.capnp.h"

namespace heddle {

// If the disk of `where`, one of the node's folders, is low, drops the cached files that are on it
// and then trims the logs that are. Returns what `trimLogs` does.
std::string makeRoomOnDisk(const Path& where, const NodeFolder& folder,
                           wire::NodeSettings::Reader settings, const DiskBoard& board,
                           std::filesystem::file_time_type now);

}  // namespace heddle
