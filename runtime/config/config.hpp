#pragma once

#include <vector>

#include "actors/model/limits.hpp"
#include "actors/model/owned.hpp"
#include "runtime/os/files.hpp"
#include "schema/config.capnp.h"

namespace heddle {

class TomlSection;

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

  // Both throw Error with the file, line, key and remedy.
  static Config parse(const ConfigFile& file);
  // The one validator, for check, start and reload. It sets `settings`, and adds to `notices`.
  void read(const TomlSection& top);
};

}  // namespace heddle
