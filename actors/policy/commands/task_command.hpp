#pragma once

#include <string>
#include <vector>

#include "actors/model/command.hpp"
#include "schema/model.capnp.h"

namespace heddle {

// How often the command holds "{}" or, if there are columns, the one that it names most.
size_t countPlaceholders(const Command& command, const std::vector<std::string>& columns);

// `line` replaces each "{}" or, if there is none, becomes the last argument.
std::vector<std::string> withLine(std::vector<std::string> arguments, const std::string& line);

// Replaces the placeholders in the names of the command's output files with what they are for a
// task.
void nameOutputFiles(Command& command, wire::BatchSpec::Reader batch, wire::Task::Reader task,
                     uint32_t app);

// For one run of a task, which `task` already counts.
Command commandForTask(Command command, wire::BatchSpec::Reader batch, wire::Task::Reader task,
                       wire::Container::Reader container);

}  // namespace heddle
