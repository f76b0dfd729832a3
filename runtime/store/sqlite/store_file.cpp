#include "runtime/store/sqlite/store_file.hpp"

#include <chrono>

#include <sys/stat.h>
#include <unistd.h>

#include "actors/model/error.hpp"
#include "runtime/os/logging.hpp"
#include "runtime/store/durable_database.hpp"

namespace heddle {
namespace {

constexpr int64_t kApplicationId = 0x4845444c;  // "HEDL"

// It has a row for each record.
constexpr int64_t kFirstFormat = 1;
constexpr const char* kFirstFormatRows = "SELECT key, value, checksum FROM records ORDER BY key";

Record checkedRow(const Sqlite& file, const Sqlite::Statement& row) {
  return checkedRecord(file.file().native(), row.bytes(0), row.bytes(1), row.integer(2));
}

// Makes a whole store under another name, so an empty or partial file is never taken for one.
template <class Fill>
Path draftStore(const Path& store, int64_t epoch, const Fill& fill) {
  Path draft = store.string() + ".new";
  try {
    openFile(draft, O_WRONLY | O_CREAT | O_TRUNC);  // SQLite's side files get these permissions.
    const Sqlite file(draft, SQLITE_OPEN_READWRITE);
    file.run(fmt::format(R"(
        PRAGMA page_size = 4096; PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF;
        BEGIN;
        PRAGMA application_id = {};
        PRAGMA user_version = {};
        {}
        CREATE TABLE fence(epoch INTEGER NOT NULL);
        INSERT INTO fence VALUES({}))",
                         kApplicationId, kStoreFormat, blocks::RecordTable::kSchema, epoch));
    fill(file);
    file.run("COMMIT");
    syncPath(draft);
  } catch (...) {
    unlink(draft.c_str());
    throw;
  }
  return draft;
}

void createStore(const Path& store) {
  const Path draft = draftStore(store, 0, [](const Sqlite&) {});
  for (const Path& file : sqliteFiles(store)) {
    std::filesystem::remove(file);  // SQLite would apply a former store's log to this one.
  }
  std::filesystem::rename(draft, store);
  syncPath(store.parent_path());
}

void copyIntoBlocks(const Sqlite& old, const Sqlite& draft, const UpgradeListener& onUpgrade) {
  using Clock = std::chrono::steady_clock;
  constexpr std::chrono::seconds kBetweenNews{3};
  blocks::BlockRows rows(draft);
  blocks::BlockWriter writer;
  uint64_t copied = 0;
  auto nextNews = Clock::now() + kBetweenNews;
  const auto insertClosed = [&] {
    for (const blocks::Block& block : writer.takeBlocks()) {
      rows.insert(block);
    }
  };
  for (Sqlite::Statement row(old, kFirstFormatRows); row.step(); ++copied) {
    writer.add(row.bytes(0), checkedRow(old, row).bytes());
    insertClosed();
    if (onUpgrade && Clock::now() >= nextNews) {
      onUpgrade(fmt::format("{} is being upgraded to store format {}, and {} records are done",
                            old.file().string(), kStoreFormat, copied));
      nextNews = Clock::now() + kBetweenNews;
    }
  }
  writer.closeBlock();
  insertClosed();
}

void upgradeStore(const Sqlite& old, const UpgradeListener& onUpgrade) {
  const Path& store = old.file();
  log(Level::kInfo, "store",
      fmt::format("upgrading {} to store format {}", store.string(), kStoreFormat));
  try {
    // The first takes in the log and deletes it, or SQLite would apply it to the new file. The
    // second keeps all others out until the old file is closed.
    old.run("PRAGMA journal_mode = DELETE; BEGIN EXCLUSIVE");
    const Path draft =
        draftStore(store, old.integer("SELECT epoch FROM fence"),
                   [&](const Sqlite& file) { copyIntoBlocks(old, file, onUpgrade); });
    syncPath(store.parent_path());
    std::filesystem::rename(draft, store);
  } catch (const Error& error) {
    throw Error("{} keeps store format {}, since it cannot be upgraded: {}", store.string(),
                kFirstFormat, error.what());
  }
  syncPath(store.parent_path());
}

}  // namespace

FileState FileState::of(const Path& file) {
  // By name only. Closing a descriptor would drop the process's POSIX locks, SQLite's among them.
  struct statx status{};
  statx(AT_FDCWD, file.c_str(), 0, STATX_INO | STATX_SIZE | STATX_MTIME, &status);
  return {status.stx_ino, status.stx_size,
          (status.stx_mtime.tv_sec * 1'000'000'000) + status.stx_mtime.tv_nsec};
}

std::array<Path, 3> sqliteFiles(const Path& store) {
  return {store, store.string() + "-wal", store.string() + "-shm"};
}

int64_t knownFormatOf(const Sqlite& file) {
  if (file.integer("PRAGMA application_id") != kApplicationId) {
    throw Error("{} is not a Heddle store or backup", file.file().string());
  }
  const int64_t format = file.integer("PRAGMA user_version");
  if (format != kFirstFormat) {
    requireFormat(file.file().string(), format);
  }
  return format;
}

bool isBackup(const Sqlite& file) {
  return file.integer("SELECT count(*) FROM sqlite_schema WHERE name = 'inputs'") > 0;
}

void visitRecords(const Sqlite& file, const Database::Visitor& visit,
                  const blocks::RecordTable::DamageListener& onDamage) {
  if (knownFormatOf(file) != kFirstFormat) {
    Sqlite::Statement snapshot(file, "SELECT epoch FROM fence");
    snapshot.step();  // A manager may be moving records between blocks.
    blocks::RecordTable(file).scan("", blocks::kAboveEveryKey, visit, onDamage);
    return;
  }
  for (Sqlite::Statement row(file, kFirstFormatRows); row.step();) {
    try {
      visit(std::string(row.bytes(0)), checkedRow(file, row));
    } catch (const Error& error) {
      onDamage(error);
    }
  }
}

Sqlite openStore(const Path& store, const UpgradeListener& onUpgrade) {
  if (!std::filesystem::exists(store)) {
    createStore(store);
  }
  Sqlite file(store, SQLITE_OPEN_READWRITE);
  const int64_t format = knownFormatOf(file);
  if (isBackup(file)) {
    throw Error("{} is a backup, not a store; move it away, and give it to 'heddle admin restore'",
                store.string());
  }
  if (format == kFirstFormat) {
    upgradeStore(file, onUpgrade);
    file = Sqlite(store, SQLITE_OPEN_READWRITE);
  }
  // What is erased is overwritten, since it may be a secret.
  file.run(
      "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA secure_delete = ON; "
      "PRAGMA journal_size_limit = 16777216; PRAGMA cache_size = -2048");
  file.run("SELECT epoch FROM fence");  // The first read creates the side files.
  return file;
}

}  // namespace heddle
