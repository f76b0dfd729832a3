#include "runtime/store/backup/backup.hpp"

#include <unistd.h>

#include <capnp/schema.h>

#include "actors/model/error.hpp"
#include "actors/model/store_keys.hpp"
#include "runtime/os/scratch_folder.hpp"
#include "runtime/store/backup/backup_inputs.hpp"
#include "runtime/store/etcd/etcd_database.hpp"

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
  knownFormatOf(file);
  return file;
}

void addDamage(Inspection& result, const std::vector<std::string>& found) {
  for (const std::string& damage : found) {
    if (result.damage.size() < kDamageListed) {
      result.damage.push_back(damage);
    }
  }
}

Inspection inspectRecords(const Path& path) {
  const Sqlite file = openExisting(path);
  Inspection result{file.integer("PRAGMA user_version"), file.integer("SELECT epoch FROM fence")};
  const auto note = [&](const std::string& damage) { addDamage(result, {damage}); };
  const auto kinds = capnp::Schema::from<wire::Record>().getUnionFields();
  try {
    for (Sqlite::Statement pages(file, "PRAGMA quick_check");
         pages.step() && pages.bytes(0) != "ok";) {
      note(fmt::format("{} is damaged: {}", path.string(), pages.bytes(0)));
    }
    const auto count = [&](const std::string&, const Record& record) {
      ++result.records[str(kinds[record->which()].getProto().getName())];
      return true;
    };
    visitRecords(file, count, [&](const Error& error) { note(error.what()); });
  } catch (const Error& error) {
    note(error.what());
  }
  return result;
}

// A damaged input costs only its own application, so it stops nothing.
void requireSound(const Path& file) {
  if (const auto damage = inspectRecords(file).damage; !damage.empty()) {
    throw Error("{}", damage.front());
  }
}

// Changes for a store that no manager has taken over, committed a megabyte at a time.
class Loader {
public:
  explicit Loader(Database& database) : database_(database), epoch_(database.epoch()) {}

  void put(const std::string& key, const Record& record) {
    add(key, [&](auto out) { out.setPut(*record); });
  }
  void erasePrefix(const std::string& prefix) {
    add(prefix, [](auto out) { out.setErasePrefix(); });
  }
  void flush() {
    const auto request = Owned<wire::StoreRequest>::build(
        [&](auto out) { copyInto(out.initChanges(changes_.size()), changes_); });
    database_.commit(epoch_, request->getChanges());
    changes_.clear();
    bytes_ = 0;
  }

private:
  template <class Fill>
  void add(const std::string& key, const Fill& fill) {
    bytes_ += changes_
                  .emplace_back(Owned<wire::Change>::build([&](auto out) {
                    out.setKey(key);
                    fill(out);
                  }))
                  .bytes()
                  .size();
    if (bytes_ > limits::kPageBytes) {
      flush();
    }
  }

  Database& database_;
  uint32_t epoch_;
  std::vector<Owned<wire::Change>> changes_;
  size_t bytes_ = 0;
};

void copyRecords(Database& from, Database& to) {
  Loader loader(to);
  from.scan("a", "z", [&](const std::string& key, const Record& record) {
    if (!record->isMark()) {  // Those belong to one store alone.
      loader.put(key, record);
    }
    return true;
  });
  loader.flush();
}

// One moment of the store, as a SQLite file.
Path snapshotInto(const ScratchFolder& scratch, const StorePlace& place) {
  Path source = place.home.store();
  if (place.inEtcd()) {
    source = scratch.path() / "from-etcd";
    EtcdDatabase etcd(place.etcd, place.inputsFolder(), scratch.path() / "replica");
    etcd.freeze();
    SqliteDatabase copy(source);
    copyRecords(etcd, copy);
    Sqlite(source, SQLITE_OPEN_READWRITE)
        .run(fmt::format("UPDATE fence SET epoch = {}", etcd.epoch()));
  }
  openExisting(source).copyTo(scratch.path() / "snapshot");
  return scratch.path() / "snapshot";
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

// Moves those that exist into a new folder of this name. Returns it, or nothing if there were none.
Path setAside(const std::vector<Path>& parts, const Path& folder) {
  for (const Path& part : parts) {
    if (fs::exists(part)) {
      makeFolder(folder, kPrivateFolder);
      fs::rename(part, folder / part.filename());
    }
  }
  return fs::exists(folder) ? folder : Path();
}

// The home's SQLite store, or whatever is left of it.
Path setStoreAside(const Home& home, uint64_t now) {
  const auto files = sqliteFiles(home.store());
  if (std::ranges::none_of(files, [](const Path& file) { return fs::exists(file); })) {
    return {};
  }
  return setAside({files[0], files[1], files[2], home.managerFolder() / "inputs",
                   home.managerFolder() / "checksums"},
                  home.managerFolder() / fmt::format("before-restore-{}", now));
}

void fillEtcd(const Sqlite& backup, const Path& draft, const StorePlace& place) {
  EtcdDatabase etcd(place.etcd, place.inputsFolder(), draft.parent_path() / "replica");
  if (etcd.get(keys::kSecrets) && !etcd.get(keys::kRestoring)) {
    throw Error("{} already holds a cluster; end the URL in 'store' with a new path", etcd.name());
  }
  if (!place.etcd->hasSharedFolder() && backup.integer("SELECT count(*) FROM inputs") > 0) {
    throw Error("the backup holds applications' inputs or files; set etcd.shared_folder");
  }
  // No manager starts on the store while this is there.
  etcd.putIfAbsent(keys::kRestoring, Record::build([](auto out) { out.setMark(""); }));
  etcd.raiseEpoch();
  Loader loader(etcd);
  loader.erasePrefix(keys::kLive);
  loader.erasePrefix("past/");
  loader.flush();
  SqliteDatabase source(draft);
  copyRecords(source, etcd);
  restoreInputs(backup, place.inputsFolder());
  loader.erasePrefix(keys::kRestoring);
  loader.flush();
}

}  // namespace

Inspection inspectStore(const Path& path) {
  Inspection result = inspectRecords(path);
  try {
    const Sqlite file = openExisting(path);
    addDamage(result, isBackup(file) ? damagedInputs(file)
                                     : damagedInputs(fs::absolute(path).parent_path()));
  } catch (const Error& error) {
    addDamage(result, {error.what()});
  }
  return result;
}

Inspection inspectStore(const StorePlace& place) {
  if (!place.inEtcd()) {
    return inspectStore(place.home.store());
  }
  Inspection result =
      inspectRecords(snapshotInto(ScratchFolder(place.home.managerFolder()), place));
  addDamage(result, damagedInputs(place.inputsFolder()));
  return result;
}

std::vector<std::string> backUpStore(const StorePlace& place, const Path& backup) {
  if (fs::exists(backup)) {
    throw Error("{} already exists; choose another name", backup.string());
  }
  if (!place.inEtcd() && access(place.home.store().c_str(), R_OK) < 0) {
    throw Error(
        "cannot open {}: {}; run this on a manager's machine, as root or the manager's user",
        place.home.store().string(), errnoText());
  }
  const ScratchFolder scratch(fs::absolute(backup).parent_path());
  OpenInputs inputs(place.inputsFolder());
  inputs.openNew();
  const Path draft = snapshotInto(scratch, place);
  inputs.openNew();
  inputs.copyInto(Sqlite(draft, SQLITE_OPEN_READWRITE));
  requireSound(draft);
  syncPath(draft);
  fs::rename(draft, backup);
  syncPath(fs::absolute(backup).parent_path());
  return damagedInputs(openExisting(backup));
}

// Whatever ran since the backup is unknown, so nothing that the backup shows running is trusted,
// and a new cluster time keeps new ids apart from all that were issued since.
uint32_t resetAfterRestore(Database& database, uint64_t now) {
  uint64_t clusterTime = now;
  database.scan(keys::kCluster, keys::after(keys::kCluster),
                [&](const std::string&, const Record& record) {
                  clusterTime = std::max(now, record->getCluster().getClusterTime() + 1);
                  return false;
                });
  std::vector<std::pair<std::string, Record>> changed;
  uint32_t held = 0;
  database.scan(
      keys::kLive, keys::endOf(keys::kLive), [&](const std::string& key, const Record& record) {
        if (record->isCluster()) {
          changed.emplace_back(
              key, record.with([&](auto out) { out.getCluster().setClusterTime(clusterTime); }));
        } else if (record->isNode()) {
          changed.emplace_back(key, record.with([&](auto out) {
            out.getNode().setState(wire::NodeState::STOPPED);
            out.getNode().setSince(now);
            out.getNode().setCause("it has not connected since the cluster was restored");
          }));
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
  Loader loader(database);
  for (const auto& [key, record] : changed) {
    loader.put(key, record);
  }
  loader.flush();
  return held;
}

Restored restoreStore(const Path& backup, const StorePlace& place, uint64_t now) {
  requireSound(backup);
  const ScratchFolder scratch(place.home.managerFolder());
  const Path draft = scratch.path() / "draft";
  const Sqlite source = openExisting(backup);
  if (!isBackup(source)) {
    throw Error("{} is a store, not a backup; make one with 'heddle admin backup'",
                backup.string());
  }
  source.copyTo(draft);
  Sqlite(draft, SQLITE_OPEN_READWRITE)
      .run("DROP TABLE inputs; DROP TABLE IF EXISTS checksums; UPDATE fence SET epoch = 0");
  Restored restored{.damage = damagedInputs(source)};
  ClusterMark mark;
  {
    SqliteDatabase database(draft);
    restored.held = resetAfterRestore(database, now);
    mark = place.markOf(database);
  }
  if (place.inEtcd()) {
    fillEtcd(source, draft, place);
  }
  restored.formerStore = setStoreAside(place.home, now);
  if (!place.inEtcd()) {
    restoreInputs(source, place.home.managerFolder());
    fs::rename(draft, place.home.store());
    syncPath(place.home.managerFolder());
  }
  place.remember();
  mark.write(place.markFile());
  return restored;
}

Path rewriteStore(const SqliteDatabase& displaced, const Home& home, uint64_t now) {
  if (!fs::exists(home.root)) {
    throw Error("{} has been deleted, with the cluster's store", home.root.string());
  }
  home.create();
  const Path draft = home.store().string() + ".new";
  try {
    displaced.copyTo(draft);
    requireSound(draft);
    syncPath(draft);
  } catch (const Error& error) {
    unlink(draft.c_str());
    throw Error("{} was deleted or replaced while in use, and cannot be written again: {}",
                home.store().string(), error.what());
  }
  const auto files = sqliteFiles(home.store());
  Path found = fs::exists(home.store())
                   ? setAside({files.begin(), files.end()},
                              home.managerFolder() / fmt::format("displaced-{}", now))
                   : Path();
  for (const Path& file : files) {
    fs::remove(file);
  }
  fs::rename(draft, home.store());
  syncPath(home.managerFolder());
  return found;
}

}  // namespace heddle
