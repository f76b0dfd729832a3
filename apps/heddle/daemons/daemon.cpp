#include "apps/heddle/daemons/daemon.hpp"

#include <algorithm>

#include <fcntl.h>

#include <absl/strings/ascii.h>
#include <absl/strings/strip.h>

#include "actors/model/limits.hpp"
#include "runtime/os/files.hpp"

namespace heddle::cli {

std::vector<std::string> configFiles(const Home& home, const DaemonOptions& daemon) {
  const bool hasOwn = daemon.config.empty() && std::filesystem::exists(home.config());
  return hasOwn ? std::vector<std::string>{home.config()} : daemon.config;
}

std::string lastLineOf(const Path& log) {
  if (!std::filesystem::exists(log)) {
    return log.string() + " has been deleted";
  }
  const uint64_t size = std::filesystem::file_size(log);
  const std::string tail =
      readAt(openFile(log, O_RDONLY), size - std::min<uint64_t>(size, limits::kDiagnosticsBytes),
             limits::kDiagnosticsBytes);
  const std::string line(absl::StripTrailingAsciiWhitespace(tail));
  return std::string(absl::StripPrefix(line.substr(line.rfind('\n') + 1), "heddle: "));
}

}  // namespace heddle::cli
