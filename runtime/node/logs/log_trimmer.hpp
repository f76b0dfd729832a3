#pragma once

#include <string>
#include <vector>

#include "actors/node/container/disk_space.hpp"
#include "runtime/node/health/disk_board.hpp"
#include "runtime/os/files.hpp"

namespace heddle {

// Lists the logs in `folders`, and deletes those that node::chooseLogsToTrim picks. Returns the
// user who has most and can give up no more, as `userInLogNames` writes it, or else nothing.
std::string trimLogs(const std::vector<Path>& folders, const DiskBoard& board,
                     const node::DiskSpace& disk, uint64_t mostScratch,
                     std::filesystem::file_time_type now);

}  // namespace heddle
