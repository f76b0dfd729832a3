#pragma once

#include "actors/node/container/disk_space.hpp"
#include "runtime/os/files.hpp"
#include "schema/config.capnp.h"

// The state of the disks that a node's folders are on. Each text is empty if all is well.
namespace heddle {

// Whether a write in this folder would fail now, or very nearly.
bool isFullOrFailing(const Path& folder);

// All zero if it cannot be told.
node::DiskSpace diskSpace(const Path& folder, wire::NodeSettings::Reader settings);

// Why the disk is below what `node.min_free_disk` asks for, or why no file can be written there.
std::string diskProblem(const Path& folder, wire::NodeSettings::Reader settings);

}  // namespace heddle
