#include "runtime/store/store_place.hpp"

#include "actors/manager/keys.hpp"
#include "actors/model/decode.hpp"
#include "actors/model/error.hpp"
#include "runtime/auth/authority.hpp"
#include "runtime/store/etcd_database.hpp"
#include "runtime/store/sqlite_database.hpp"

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

}  // namespace

StorePlace StorePlace::lastUsed(const Home& home) {
  if (!std::filesystem::exists(home.etcdSettings())) {
    return {home};
  }
  return {home, decode<wire::EtcdSettings>(readFile(home.etcdSettings(), limits::kMib))};
}

void StorePlace::remember() const {
  if (inEtcd()) {
    replaceFile(home.etcdSettings(), etcd.bytes());
  } else {
    std::filesystem::remove(home.etcdSettings());
  }
}

Path StorePlace::inputsFolder() const {
  return etcd->hasSharedFolder() ? Path(str(etcd->getSharedFolder())) : home.managerFolder();
}

std::unique_ptr<DurableDatabase> StorePlace::open(const std::string& leader) const {
  if (inEtcd()) {
    return std::make_unique<EtcdDatabase>(etcd, inputsFolder(), leader);
  }
  return std::make_unique<SqliteDatabase>(home.store());
}

Owned<wire::Keys> StorePlace::prepare(DurableDatabase& database) const {
  if (database.get(keys::kRestoring)) {
    throw Error("a restore into this store did not finish; run 'heddle admin restore' again");
  }
  if (etcd->hasSharedFolder()) {
    requireShared(inputsFolder(), database);
  } else if (database.get(keys::kSharedFolder)) {
    throw Error("this cluster's managers share a folder; name it in etcd.shared_folder");
  }
  const Record secrets = database.get(keys::kSecrets);
  return Owned<wire::Keys>(
      (secrets ? secrets : database.putIfAbsent(keys::kSecrets, Record::build([](auto out) {
                                                  out.setKeys(*createKeys());
                                                })))
          ->getKeys());
}

}  // namespace heddle
