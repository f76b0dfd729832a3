#include "runtime/store/sqlite_database.hpp"

#include "actors/manager/keys.hpp"
#include "actors/model/error.hpp"

namespace heddle {
namespace {

constexpr int64_t kApplicationId = 0x4845444c;  // "HEDL"

Sqlite openStore(const Path& path) {
  // SQLite gives its side files this one's permissions. Closing a descriptor drops the process's
  // POSIX locks on the file, SQLite's among them, so an existing one is left alone.
  if (!std::filesystem::exists(path)) {
    openFile(path, O_WRONLY | O_CREAT);
  }
  Sqlite file(path, SQLITE_OPEN_READWRITE);
  if (file.integer("SELECT count(*) FROM sqlite_schema") == 0) {
    file.transact([&] {
      file.run(fmt::format(R"(
        PRAGMA application_id = {};
        PRAGMA user_version = {};
        CREATE TABLE records(key BLOB PRIMARY KEY, value BLOB NOT NULL, checksum INTEGER NOT NULL) WITHOUT ROWID;
        CREATE TABLE fence(epoch INTEGER NOT NULL);
        INSERT INTO fence VALUES(0))",
                           kApplicationId, kStoreFormat));
    });
  }
  requireKnownFormat(file);
  file.run(
      "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA journal_size_limit = 16777216");
  file.run("PRAGMA cache_size = -16384");  // In KiB: room for a busy commit, so that none spills.
  return file;
}

}  // namespace

void requireKnownFormat(const Sqlite& file) {
  if (file.integer("PRAGMA application_id") != kApplicationId) {
    throw Error("{} is not a Heddle store or backup", file.file().string());
  }
  requireFormat(file.file().string(), file.integer("PRAGMA user_version"));
}

Record checkedRecord(const Sqlite& file, const Sqlite::Statement& keyValueChecksum) {
  return checkedRecord(file.file().native(), keyValueChecksum.bytes(0), keyValueChecksum.bytes(1),
                       keyValueChecksum.integer(2));
}

SqliteDatabase::SqliteDatabase(const Path& file)
    : DurableDatabase(file.parent_path()),
      file_(openStore(file)),
      put_(file_, "INSERT OR REPLACE INTO records VALUES(?, ?, ?)"),
      erase_(file_, "DELETE FROM records WHERE key >= ? AND key < ?") {}

uint32_t SqliteDatabase::epoch() {
  return file_.integer("SELECT epoch FROM fence");
}

uint32_t SqliteDatabase::raiseEpoch() {
  uint32_t raised = 0;
  file_.transact([&] {
    raised = epochAfter(epoch());
    file_.run("UPDATE fence SET epoch = epoch + 1");
  });
  return raised;
}

void SqliteDatabase::commitRecords(uint32_t epoch, capnp::List<wire::Change>::Reader changes) {
  file_.transact([&] {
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
  file_.transact([&] {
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
