#pragma once

#include <array>
#include <functional>

#include "runtime/store/sqlite/blocks/record_table.hpp"
#include "runtime/store/sqlite/sqlite.hpp"

// A store or a backup as a whole file, in any format that a release has written.
namespace heddle {

// The store's own file, and then the two that SQLite keeps beside it.
std::array<Path, 3> sqliteFiles(const Path& store);

struct FileState {
  uint64_t inode = 0;  // Zero if there is no file.
  uint64_t size = 0;
  int64_t modifiedNanos = 0;

  static FileState of(const Path& file);
  bool operator==(const FileState&) const = default;
};

// Throws unless the file is a Heddle store or backup of a format that this build reads.
int64_t knownFormatOf(const Sqlite& file);

bool isBackup(const Sqlite& file);

// Visits every sound record, and goes on past those that are damaged.
void visitRecords(const Sqlite& file, const Database::Visitor& visit,
                  const blocks::RecordTable::DamageListener& onDamage);

// Hears every few seconds how far an upgrade has come, if that takes so long.
using UpgradeListener = std::function<void(const std::string& progress)>;

// Creates the store if there is none, and upgrades one of format 1. The new file is made beside
// the old and takes its place whole, so a crash or an Error loses nothing.
Sqlite openStore(const Path& store, const UpgradeListener& onUpgrade);

}  // namespace heddle
