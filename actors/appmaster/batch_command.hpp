#pragma once

#include <optional>

#include "actors/model/command.hpp"

namespace heddle {

size_t countPlaceholders(const Command& command);

// One task's command. `line` replaces each "{}" or, if there is none, becomes the last argument.
Command commandForTask(Command command, uint32_t index, std::optional<std::string_view> line);

}  // namespace heddle
