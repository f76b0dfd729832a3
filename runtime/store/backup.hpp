#pragma once

#include <map>
#include <vector>

#include "runtime/config/files.hpp"

// Looking after the store from outside the manager.
namespace heddle {

struct Inspection {
  int64_t format = 0;
  int64_t epoch = 0;
  std::map<std::string, uint64_t> records;  // Sound ones, by kind.
  std::vector<std::string> damage;
};

// Reads all of a store or a backup, and changes nothing.
Inspection inspectStore(const Path& file);

// One consistent file with the keys and inputs, taken while the manager runs or not.
void backUpStore(const Path& store, const Path& backup);

struct Restored {
  uint32_t held = 0;
  Path formerStore;  // Where the store that it replaced was moved to, if there was one.
};

// Starts a new incarnation of the cluster. The manager must be stopped.
Restored restoreStore(const Path& backup, const Path& store, uint64_t now);

}  // namespace heddle
