#include "runtime/store/backup.hpp"

#include <unistd.h>

#include <capnp/schema.h>

#include "actors/manager/keys.hpp"
#include "actors/model/error.hpp"
#include "runtime/store/sqlite_database.hpp"

namespace heddle {
namespace {

namespace fs = std::filesystem;

constexpr size_t kDamageListed = 100;

Sqlite openExisting(const Path& path) {
  check(access(path.c_str(), R_OK), "open " + path.string());
  if (constexpr std::string_view kMagic = "SQLite format 3";
      readAt(openFile(path, O_RDONLY), 0, kMagic.size()) != kMagic) {
    throw Error("{} is damaged, or is not a Heddle store or backup", path.string());
  }
  Sqlite file(path, SQLITE_OPEN_READONLY);
  requireKnownFormat(file);
  return file;
}

void copyDatabase(const Sqlite& from, const Path& to) {
  openFile(to, O_WRONLY | O_CREAT | O_TRUNC);  // So that it is never readable by others.
  const std::string name = to;
  Sqlite::Statement(from, "VACUUM INTO CAST(? AS TEXT)").with(name).step();
}

void requireSound(const Path& file) {
  if (const auto damage = inspectStore(file).damage; !damage.empty()) {
    throw Error("{}", damage.front());
  }
}

// Removes a file that is still being made, unless it has been moved into place by then.
auto draftGuard(const Path& draft) {
  return kj::defer([draft] { unlink(draft.c_str()); });
}

Record heldApp(const Record& record, uint64_t clusterTime, uint64_t now) {
  return record.with([&](wire::Record::Builder out) {
    auto report = out.getApp().getReport();
    report.getId().setClusterTime(clusterTime);
    if (report.getState() != wire::AppState::FINISHING) {
      report.setState(wire::AppState::HELD);
    }
    for (auto attempt : report.getAttempts()) {
      if (attempt.getState() != wire::AttemptState::ENDED) {
        attempt.setState(wire::AttemptState::ENDED);
        attempt.setFinishedAt(now);
        attempt.setDiagnostics("the cluster was restored from a backup");
      }
    }
  });
}

// Whatever ran since the backup is unknown, so nothing that the backup shows running is trusted,
// and a new cluster time keeps new ids apart from all that were issued since.
uint32_t reincarnate(SqliteDatabase& database, uint64_t now) {
  const uint64_t clusterTime =
      std::max(now, database.get(keys::kCluster)->getCluster().getClusterTime() + 1);
  std::vector<std::pair<std::string, Record>> changed;
  uint32_t held = 0;
  database.scan(
      keys::kLive, keys::endOf(keys::kLive), [&](const std::string& key, const Record& record) {
        if (record->isCluster()) {
          changed.emplace_back(
              key, record.with([&](auto out) { out.getCluster().setClusterTime(clusterTime); }));
        } else if (record->isNode()) {
          changed.emplace_back(
              key, record.with([](auto out) { out.getNode().setState(wire::NodeState::STOPPED); }));
        } else if (record->isTask()) {
          changed.emplace_back(
              key, record.with([](auto out) { out.getTask().setState(wire::TaskState::PENDING); }));
        } else if (record->isApp() && record->getApp().getReport().getFinishedAt() == 0) {
          changed.emplace_back(key, heldApp(record, clusterTime, now));
          held += changed.back().second->getApp().getReport().getState() == wire::AppState::HELD
                      ? 1
                      : 0;
        }
        return true;
      });
  for (const auto& [key, record] : changed) {
    database.put(key, record);
  }
  return held;
}

}  // namespace

Inspection inspectStore(const Path& path) {
  const Sqlite file = openExisting(path);
  Inspection result{file.integer("PRAGMA user_version"), file.integer("SELECT epoch FROM fence")};
  const auto note = [&](const std::string& damage) {
    if (result.damage.size() < kDamageListed) {
      result.damage.push_back(damage);
    }
  };
  const auto kinds = capnp::Schema::from<wire::Record>().getUnionFields();
  try {
    for (Sqlite::Statement pages(file, "PRAGMA quick_check");
         pages.step() && pages.bytes(0) != "ok";) {
      note(fmt::format("{} is damaged: {}", path.string(), pages.bytes(0)));
    }
    for (Sqlite::Statement rows(file, "SELECT key, value, checksum FROM records"); rows.step();) {
      try {
        ++result.records[str(kinds[checkedRecord(file, rows)->which()].getProto().getName())];
      } catch (const Error& error) {
        note(error.what());
      }
    }
  } catch (const Error& error) {
    note(error.what());
  }
  return result;
}

void backUpStore(const Path& store, const Path& backup) {
  if (fs::exists(backup)) {
    throw Error("{} already exists; choose another name", backup.string());
  }
  const Path draft = fmt::format("{}.{}", backup.string(), getpid());
  const auto guard = draftGuard(draft);
  const Sqlite source = openExisting(store);
  // Opened first: an application may finish, and its input go, while the records are copied.
  std::map<std::string, Fd> inputs;
  const auto openInputs = [&] {
    for (const auto& entry : fs::directory_iterator(Inputs(store.parent_path()).pathOf(""))) {
      if (Fd file(open(entry.path().c_str(), O_RDONLY | O_CLOEXEC)); file.get() >= 0) {
        inputs.emplace(entry.path().filename(), std::move(file));
      }
    }
  };
  openInputs();
  copyDatabase(source, draft);
  openInputs();
  {
    const Sqlite copy(draft, SQLITE_OPEN_READWRITE);
    copy.run("CREATE TABLE inputs(name BLOB NOT NULL, bytes BLOB NOT NULL)");
    copy.transact([&] {
      for (const auto& [name, file] : inputs) {
        // In pieces, the last of them short, so that a file of any size takes little memory.
        std::string piece;
        uint64_t offset = 0;
        do {
          piece = readAt(file, offset, limits::kPageBytes);
          offset += piece.size();
          Sqlite::Statement(copy, "INSERT INTO inputs VALUES(?, ?)").with(name, piece).step();
        } while (piece.size() == limits::kPageBytes);
      }
    });
  }
  requireSound(draft);
  syncPath(draft);
  fs::rename(draft, backup);
  syncPath(fs::absolute(backup).parent_path());
}

Restored restoreStore(const Path& backup, const Path& store, uint64_t now) {
  requireSound(backup);
  const Path draft = store.string() + ".restoring";
  const auto guard = draftGuard(draft);
  const Sqlite source = openExisting(backup);
  if (source.integer("SELECT count(*) FROM sqlite_schema WHERE name = 'inputs'") == 0) {
    throw Error("{} is a store, not a backup; make one with 'heddle admin backup'",
                backup.string());
  }
  copyDatabase(source, draft);
  Sqlite(draft, SQLITE_OPEN_READWRITE).run("DROP TABLE inputs; UPDATE fence SET epoch = 0");
  Restored restored;
  {
    SqliteDatabase database(draft);
    restored.held = reincarnate(database, now);
  }
  if (fs::exists(store)) {
    restored.formerStore = store.parent_path() / fmt::format("before-restore-{}", now);
    makeFolder(restored.formerStore, kPrivateFolder);
    for (const Path& part : {store, Path(store.string() + "-wal"), Path(store.string() + "-shm"),
                             store.parent_path() / "inputs"}) {
      if (fs::exists(part)) {
        fs::rename(part, restored.formerStore / part.filename());
      }
    }
  }
  const Inputs inputs(store.parent_path());
  inputs.eraseAllBut({});
  for (Sqlite::Statement rows(source, "SELECT name, bytes FROM inputs ORDER BY rowid");
       rows.step();) {
    const Path path = inputs.pathOf(Path(rows.bytes(0)).filename());
    const Fd file = openFile(path, O_WRONLY | O_CREAT | O_APPEND);
    const bool isLast = rows.bytes(1).size() < limits::kPageBytes;
    if (!writeAll(file, rows.bytes(1)) || (isLast && fdatasync(file) < 0)) {
      throwSystemError("write " + path.string());
    }
  }
  syncPath(inputs.pathOf(""));
  fs::rename(draft, store);
  syncPath(store.parent_path());
  return restored;
}

}  // namespace heddle
