#include "runtime/store/sqlite_database.hpp"

#include <zlib.h>

#include "actors/manager/keys.hpp"
#include "actors/model/decode.hpp"
#include "actors/model/error.hpp"

namespace heddle {
namespace {

constexpr int64_t kApplicationId = 0x4845444c;  // "HEDL"
constexpr uint32_t kLastEpoch = (1U << (64 - ContainerId::kSequenceBits)) - 1;

int64_t checksum(std::string_view key, std::string_view value) {
  return static_cast<int64_t>(
      crc32_z(crc32_z(0, asData(key).begin(), key.size()), asData(value).begin(), value.size()));
}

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
  return file;
}

}  // namespace

void requireKnownFormat(const Sqlite& file) {
  if (file.integer("PRAGMA application_id") != kApplicationId) {
    throw Error("{} is not a Heddle store or backup", file.file().string());
  }
  if (const int64_t format = file.integer("PRAGMA user_version"); format != kStoreFormat) {
    throw Error(
        "{} has store format {}, and this Heddle reads format {}; run the newer Heddle that wrote "
        "it",
        file.file().string(), format, kStoreFormat);
  }
}

Record checkedRecord(const Sqlite& file, const Sqlite::Statement& keyValueChecksum) {
  const std::string_view key = keyValueChecksum.bytes(0);
  const std::string_view value = keyValueChecksum.bytes(1);
  if (checksum(key, value) != keyValueChecksum.integer(2)) {
    throw Error(
        "the record '{}' in {} is damaged; see 'heddle admin inspect', and restore a backup", key,
        file.file().string());
  }
  return decode<wire::Record>(value);
}

SqliteDatabase::SqliteDatabase(const Path& file)
    : file_(openStore(file)),
      inputs_(file.parent_path()),
      put_(file_, "INSERT OR REPLACE INTO records VALUES(?, ?, ?)"),
      erase_(file_, "DELETE FROM records WHERE key >= ? AND key < ?") {}

uint32_t SqliteDatabase::epoch() {
  return file_.integer("SELECT epoch FROM fence");
}

uint32_t SqliteDatabase::raiseEpoch() {
  uint32_t raised = 0;
  file_.transact([&] {
    raised = epoch() + 1;
    if (raised > kLastEpoch) {
      throw Error("the cluster has used every epoch; back it up and restore it to start anew");
    }
    file_.run("UPDATE fence SET epoch = epoch + 1");
  });
  return raised;
}

void SqliteDatabase::commit(uint32_t epoch, capnp::List<wire::Change>::Reader changes) {
  file_.transact([&] {
    requireLatest(epoch);
    for (const auto change : changes) {
      apply(change);
    }
  });
  for (const auto change : changes) {
    if (change.isKeepInput()) {
      inputs_.dropUpload(str(change.getKey()));
    } else if (change.isEraseInput()) {
      inputs_.erase(str(change.getKey()));
    }
  }
}

void SqliteDatabase::apply(wire::Change::Reader change) {
  const std::string key = str(change.getKey());
  if (change.isPut()) {
    put(key, Record(change.getPut()));
  } else if (change.isErase() || change.isErasePrefix()) {
    erase_.with(key, change.isErase() ? keys::after(key) : keys::endOf(key)).step();
  } else if (change.isKeepInput()) {
    inputs_.keep(key);
  }
}

void SqliteDatabase::put(const std::string& key, const Record& record) {
  put_.with(key, record.bytes(), checksum(key, record.bytes())).step();
}

Record SqliteDatabase::get(const std::string& key) {
  Record found;
  scan(key, keys::after(key), [&](const std::string&, const Record& record) {
    found = record;
    return false;
  });
  return found;
}

void SqliteDatabase::scan(const std::string& from, const std::string& until, const Visitor& visit) {
  Sqlite::Statement rows(
      file_, "SELECT key, value, checksum FROM records WHERE key >= ? AND key < ? ORDER BY key");
  rows.with(from, until);
  while (rows.step() && visit(std::string(rows.bytes(0)), checkedRecord(file_, rows))) {
  }
}

std::set<std::string> inputsInUse(const std::vector<Record>& live) {
  std::set<std::string> names;
  wire::AppRecord::Reader app;  // A spec follows its application's record.
  for (const Record& record : live) {
    if (record->isApp()) {
      app = record->getApp();
    } else if (record->isSpec()) {
      names.merge(keys::inputsOf(record->getSpec(), view(app.getReport().getUser()),
                                 view(app.getSubmitKey())));
    }
  }
  return names;
}

}  // namespace heddle
