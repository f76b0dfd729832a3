#pragma once

#include <vector>

#include "actors/manager/settings.hpp"
#include "actors/model/limits.hpp"
#include "runtime/config/files.hpp"

namespace heddle {

constexpr size_t kConfigBytes = 16 * limits::kMib;

// The manager's configuration file. docs/configuration.md describes every key.
struct Config {
  std::string listen;     // Empty: loopback, on the last port, the usual one or any that is free.
  std::string advertise;  // Empty: the address that it listens on.
  std::vector<std::string> admins;
  manager::Timeouts timeouts;
  manager::Retention retention;

  static Config parse(std::string_view text, const std::string& file);
  static Config load(const Path& file) { return parse(readFile(file, kConfigBytes), file); }
};

}  // namespace heddle
