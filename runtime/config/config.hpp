#pragma once

#include <vector>

#include "actors/model/limits.hpp"
#include "actors/model/owned.hpp"
#include "runtime/os/files.hpp"
#include "schema/config.capnp.h"

namespace heddle {

constexpr size_t kConfigBytes = 16 * limits::kMib;

struct ConfigFile {
  std::string name;
  std::string text;
};

// A checked configuration. docs/configuration.md describes every key.
struct Config {
  Owned<wire::Config> settings;
  std::string toml;                  // All of it as one TOML file.
  std::vector<std::string> notices;  // What was accepted, but may not do what its author thinks.

  // The one validator, for check, start and reload. It takes a TOML file, Hadoop's XML files, or
  // both, and throws Error with the file, line, key and remedy.
  static Config parse(const std::vector<ConfigFile>& files);
  static Config load(const std::vector<std::string>& paths);
};

}  // namespace heddle
