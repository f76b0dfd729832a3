#pragma once

#include "actors/core/actor.hpp"
#include "runtime/os/files.hpp"

namespace heddle {

// For daemons: timestamped lines, on stderr or in a file that rotates. Without this call, a program
// logs only warnings and errors, bare, on stderr.
void startLogging(const std::string& level, const Path& file);

void log(Level level, std::string_view source, std::string_view text);

// Of a daemon. Each ends with a line feed.
std::vector<std::string> recentLogLines();

}  // namespace heddle
