#pragma once

#include "runtime/config/config.hpp"

// A configuration that is given as a TOML file, as Hadoop's XML files, or as both.
namespace heddle {

Config parseConfig(const std::vector<ConfigFile>& files);
Config loadConfig(const std::vector<std::string>& paths);

}  // namespace heddle
