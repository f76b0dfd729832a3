#include "runtime/store/store_place.hpp"

#include "actors/codec/decode.hpp"
#include "actors/model/error.hpp"
#include "actors/model/store_keys.hpp"
#include "runtime/auth/authority.hpp"
#include "runtime/store/etcd/etcd_database.hpp"
#include "runtime/store/sqlite/sqlite_database.hpp"

namespace heddle {
namespace {

// The first manager leaves a file in the folder and its name in the store, for the rest to find.
void requireShared(const Path& folder, DurableDatabase& database) {
  if (!database.get(keys::kSharedFolder)) {
    const std::string mine = "cluster-" + randomHex(16);
    replaceFile(folder / mine, "");
    syncPath(folder);
    database.putIfAbsent(keys::kSharedFolder, Record::build([&](auto out) { out.setMark(mine); }));
  }
  if (const std::string mark = str(database.get(keys::kSharedFolder)->getMark());
      !std::filesystem::exists(folder / mark)) {
    throw Error(
        "{} lacks the file {}, so it is not the folder that the other managers share; mount "
        "that one, or correct etcd.shared_folder",
        folder.string(), mark);
  }
}

constexpr const char* kSqliteKind = "sqlite";

}  // namespace

StorePlace StorePlace::lastUsed(const Home& home) {
  if (!std::filesystem::exists(home.etcdSettings())) {
    return {home};
  }
  const std::string bytes = readFile(home.etcdSettings(), limits::kMib);
  try {
    return {home, decode<wire::EtcdSettings>(bytes)};
  } catch (const Error&) {
    throw Error("{} is damaged; start the manager with its configuration, which writes it again",
                home.etcdSettings().string());
  }
}

void StorePlace::remember() const {
  if (inEtcd()) {
    replaceFile(home.etcdSettings(), etcd.bytes());
  } else {
    std::filesystem::remove(home.etcdSettings());
    std::filesystem::remove_all(replicaFolder());
  }
}

Path StorePlace::inputsFolder() const {
  return etcd->hasSharedFolder() ? Path(str(etcd->getSharedFolder())) : home.managerFolder();
}

std::unique_ptr<DurableDatabase> StorePlace::open() const {
  if (inEtcd()) {
    return std::make_unique<EtcdDatabase>(etcd, inputsFolder(), replicaFolder());
  }
  // Before SQLite sees it, which would take it for a new one and delete its log.
  constexpr uintmax_t kSmallestPageBytes = 512;
  const std::string store = home.store();
  if (std::filesystem::exists(store) && std::filesystem::file_size(store) < kSmallestPageBytes) {
    throw Error(
        "{} has been emptied; restore a backup with 'heddle admin restore', or delete it and {} to "
        "begin a new cluster",
        store, markFile().string());
  }
  if (!std::filesystem::exists(store) && std::filesystem::exists(markFile()) &&
      ClusterMark::read(markFile()).value_or(ClusterMark{kSqliteKind}).store == kSqliteKind) {
    throw Error(
        "{} is missing; put it back, restore a backup with 'heddle admin restore', or delete {} to "
        "begin a new cluster",
        store, markFile().string());
  }
  return std::make_unique<SqliteDatabase>(store, onUpgrade);
}

ClusterMark StorePlace::markOf(DurableDatabase& database) const {
  return ClusterMark::of(database, inEtcd() ? "etcd " + str(etcd->getPrefix()) : kSqliteKind);
}

void StorePlace::checkAgainstMark(DurableDatabase& database) const {
  const ClusterMark mark = markOf(database);
  const auto earlier = ClusterMark::read(markFile());
  if (const std::string loss = earlier ? mark.lossSince(*earlier) : ""; !loss.empty()) {
    throw Error(
        "{} {}; restore a backup with 'heddle admin restore', or delete {} to use it as it is",
        inEtcd() ? mark.store : home.store().string(), loss, markFile().string());
  }
  if (mark != earlier && !mark.cluster.empty()) {
    mark.write(markFile());
  }
}

Owned<wire::Keys> StorePlace::prepare(DurableDatabase& database) const {
  if (database.get(keys::kRestoring)) {
    throw Error("a restore into this store did not finish; run 'heddle admin restore' again");
  }
  checkAgainstMark(database);
  if (etcd->hasSharedFolder()) {
    requireShared(inputsFolder(), database);
  } else if (database.get(keys::kSharedFolder)) {
    throw Error("this cluster's managers share a folder; name it in etcd.shared_folder");
  }
  Record secrets = database.get(keys::kSecrets);
  if (!secrets) {
    secrets = database.putIfAbsent(keys::kSecrets,
                                   Record::build([](auto out) { out.setKeys(*createKeys()); }));
    checkAgainstMark(database);
  }
  return Owned<wire::Keys>(secrets->getKeys());
}

}  // namespace heddle
