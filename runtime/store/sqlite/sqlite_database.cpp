#include "runtime/store/sqlite/sqlite_database.hpp"

#include <algorithm>

#include <sys/stat.h>

#include "actors/model/error.hpp"
#include "actors/model/store_keys.hpp"

namespace heddle {
namespace {

constexpr int64_t kApplicationId = 0x4845444c;  // "HEDL"

// It appears whole, so an empty file is never a new store.
void createStore(const Path& path) {
  const Path draft = path.string() + ".new";
  openFile(draft, O_WRONLY | O_CREAT | O_TRUNC);  // SQLite's side files get these permissions too.
  Sqlite(draft, SQLITE_OPEN_READWRITE)
      .run(fmt::format(R"(
        BEGIN;
        PRAGMA application_id = {};
        PRAGMA user_version = {};
        CREATE TABLE records(key BLOB PRIMARY KEY, value BLOB NOT NULL, checksum INTEGER NOT NULL) WITHOUT ROWID;
        CREATE TABLE fence(epoch INTEGER NOT NULL);
        INSERT INTO fence VALUES(0);
        COMMIT)",
                       kApplicationId, kStoreFormat));
  for (const Path& file : sqliteFiles(path)) {
    std::filesystem::remove(file);  // SQLite would apply a former store's log to this one.
  }
  std::filesystem::rename(draft, path);
  syncPath(path.parent_path());
}

Sqlite openStore(const Path& path) {
  if (!std::filesystem::exists(path)) {
    createStore(path);
  }
  Sqlite file(path, SQLITE_OPEN_READWRITE);
  requireKnownFormat(file);
  if (isBackup(file)) {
    throw Error("{} is a backup, not a store; move it away, and give it to 'heddle admin restore'",
                path.string());
  }
  file.run(
      "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA journal_size_limit = 16777216");
  file.run("PRAGMA cache_size = -16384");  // In KiB: room for a busy commit, so that none spills.
  file.run("SELECT epoch FROM fence");     // The first read creates the side files.
  return file;
}

}  // namespace

void requireKnownFormat(const Sqlite& file) {
  if (file.integer("PRAGMA application_id") != kApplicationId) {
    throw Error("{} is not a Heddle store or backup", file.file().string());
  }
  requireFormat(file.file().string(), file.integer("PRAGMA user_version"));
}

bool isBackup(const Sqlite& file) {
  return file.integer("SELECT count(*) FROM sqlite_schema WHERE name = 'inputs'") > 0;
}

std::array<Path, 3> sqliteFiles(const Path& store) {
  return {store, store.string() + "-wal", store.string() + "-shm"};
}

Record checkedRecord(const Sqlite& file, const Sqlite::Statement& keyValueChecksum) {
  return checkedRecord(file.file().native(), keyValueChecksum.bytes(0), keyValueChecksum.bytes(1),
                       keyValueChecksum.integer(2));
}

SqliteDatabase::SqliteDatabase(const Path& file)
    : DurableDatabase(file.parent_path()),
      reserve_(file),
      file_(reserve_.spendOn([&] { return openStore(file); })),
      put_(file_, "INSERT OR REPLACE INTO records VALUES(?, ?, ?)"),
      erase_(file_, "DELETE FROM records WHERE key >= ? AND key < ?"),
      seen_(look()) {}

// By name only. Closing a descriptor would drop the process's POSIX locks, SQLite's among them.
SqliteDatabase::FileStates SqliteDatabase::look() const {
  FileStates states;
  std::ranges::transform(sqliteFiles(file_.file()), states.begin(), [](const Path& path) {
    struct statx status{};
    statx(AT_FDCWD, path.c_str(), 0, STATX_INO | STATX_SIZE | STATX_MTIME, &status);
    return FileState{status.stx_ino, status.stx_size,
                     (status.stx_mtime.tv_sec * 1'000'000'000) + status.stx_mtime.tv_nsec};
  });
  return states;
}

bool SqliteDatabase::isDisplaced() const {
  return !std::ranges::equal(look(), seen_, {}, &FileState::inode, &FileState::inode);
}

// It throws no Error, which would be taken for a refusal: the manager restarts on a copy of what it
// has open, and that may hold the last commit.
SqliteDatabase::FileStates SqliteDatabase::requireInPlace() const {
  const FileStates states = look();
  if (!std::ranges::equal(states, seen_, {}, &FileState::inode, &FileState::inode)) {
    throw std::runtime_error(file_.file().string() + " was deleted or replaced while in use");
  }
  return states;
}

template <class Work>
void SqliteDatabase::transact(const Work& work) {
  reserve_.spendOn([&] { file_.transact(work); });
  seen_ = requireInPlace();
}

uint32_t SqliteDatabase::epoch() {
  return file_.integer("SELECT epoch FROM fence");
}

uint32_t SqliteDatabase::raiseEpoch() {
  uint32_t raised = 0;
  transact([&] {
    raised = epochAfter(epoch());
    file_.run("UPDATE fence SET epoch = epoch + 1");
  });
  return raised;
}

void SqliteDatabase::commitRecords(uint32_t epoch, capnp::List<wire::Change>::Reader changes) {
  // Nothing but our own commits should change the store's file, or shorten its log.
  if (const FileStates states = requireInPlace();
      states[0] != seen_[0] || states[1].size < seen_[1].size) {
    throw Error("{} was overwritten or cut short while in use; see 'heddle admin inspect'",
                file_.file().string());
  }
  transact([&] {
    requireLatest(epoch);
    for (const auto change : changes) {
      const std::string key = str(change.getKey());
      if (change.isPut()) {
        put(key, Record(change.getPut()));
      } else if (change.isErase() || change.isErasePrefix()) {
        erase_.with(key, change.isErase() ? keys::after(key) : keys::endOf(key)).step();
      }
    }
  });
}

void SqliteDatabase::put(const std::string& key, const Record& record) {
  put_.with(key, record.bytes(), int64_t{recordChecksum(key, record.bytes())}).step();
}

Record SqliteDatabase::putIfAbsent(const std::string& key, const Record& record) {
  transact([&] {
    if (!get(key)) {
      put(key, record);
    }
  });
  return get(key);
}

void SqliteDatabase::scan(const std::string& from, const std::string& until, const Visitor& visit) {
  Sqlite::Statement rows(
      file_, "SELECT key, value, checksum FROM records WHERE key >= ? AND key < ? ORDER BY key");
  rows.with(from, until);
  while (rows.step() && visit(std::string(rows.bytes(0)), checkedRecord(file_, rows))) {
  }
}

}  // namespace heddle
