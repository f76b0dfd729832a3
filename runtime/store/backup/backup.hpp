#pragma once

#include <map>
#include <vector>

#include "runtime/store/sqlite/sqlite_database.hpp"
#include "runtime/store/store_place.hpp"

// Looking after the store as a whole.
namespace heddle {

struct Inspection {
  int64_t format = 0;
  int64_t epoch = 0;
  std::map<std::string, uint64_t> records;  // Sound ones, by kind.
  std::vector<std::string> damage;
};

// Reads all of a store or a backup, with its inputs, and changes nothing.
Inspection inspectStore(const Path& file);
Inspection inspectStore(const StorePlace& place);

// One consistent file with the keys and inputs, taken while the manager runs or not. Returns
// a line for each damaged input, which is copied with the checksums that show it to be so.
std::vector<std::string> backUpStore(const StorePlace& place, const Path& backup);

struct Restored {
  uint32_t held = 0;
  Path formerStore;  // Where the store that it replaced was moved to, if there was one.
  std::vector<std::string> damage;  // To inputs.
};

// Turns a backup's records into those of a new incarnation. Returns how many applications it
// puts in the HELD state.
uint32_t resetAfterRestore(Database& database, uint64_t now);

// Starts a new incarnation of the cluster. The managers must be stopped, and etcd hold no cluster.
Restored restoreStore(const Path& backup, const StorePlace& place, uint64_t now);

// Puts a store back whose files were deleted or replaced while it was open. Returns where whatever
// had their names was moved to, if anything had.
Path rewriteStore(const SqliteDatabase& displaced, const Home& home, uint64_t now);

}  // namespace heddle
