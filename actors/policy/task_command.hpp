#pragma once

#include <optional>

#include "actors/model/command.hpp"

namespace heddle {

size_t countPlaceholders(const Command& command);

// `line` replaces each "{}" or, if there is none, becomes the last argument.
std::vector<std::string> withLine(std::vector<std::string> arguments, const std::string& line);

Command commandForTask(Command command, uint32_t index, std::optional<std::string_view> line);

}  // namespace heddle
