#include "runtime/store/etcd/sqlite_replica.hpp"

#include <fstream>
#include <thread>

#include <sys/file.h>

#include "actors/model/error.hpp"

namespace heddle {
namespace {

std::string bootId() {
  std::string id;
  std::ifstream("/proc/sys/kernel/random/boot_id") >> id;
  return id;
}

}  // namespace

SqliteReplica::SqliteReplica(Path folder)
    : folder_(std::move(folder)), file_(folder_ / fmt::format("boot-{}.db", bootId())) {
  claimFolder();
  if (bootId().empty() || !std::filesystem::exists(file_)) {
    clear();
  }
}

void SqliteReplica::claimFolder() {
  constexpr std::chrono::seconds kPatience{30};
  claim_ = Fd();
  makeFolder(folder_, kPrivateFolder);
  claim_ = openFile(folder_, O_RDONLY | O_DIRECTORY);
  const auto deadline = std::chrono::steady_clock::now() + kPatience;
  while (flock(claim_, LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK) {
    if (std::chrono::steady_clock::now() >= deadline) {
      throw Error("{} is in use; give each manager a home of its own", folder_.string());
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
}

template <class Work>
void SqliteReplica::use(const Work& work) {
  try {
    if (!database_) {
      database_.emplace(file_).stopSyncing();
    }
    work(*database_);
  } catch (const std::runtime_error& error) {
    throw ReplicaFailure(error.what());
  }
}

void SqliteReplica::apply(capnp::List<wire::Change>::Reader changes) {
  use([&](SqliteDatabase& database) { database.commit(0, changes); });
}

void SqliteReplica::scan(const std::string& from, const std::string& until,
                         const Database::Visitor& visit) {
  std::exception_ptr visitorsOwn;
  use([&](SqliteDatabase& database) {
    database.scan(from, until, [&](const std::string& key, const Record& record) {
      try {
        return visit(key, record);
      } catch (...) {
        visitorsOwn = std::current_exception();
        return false;
      }
    });
  });
  if (visitorsOwn) {
    std::rethrow_exception(visitorsOwn);
  }
}

void SqliteReplica::clear() {
  database_.reset();
  try {
    if (!std::filesystem::exists(folder_)) {
      claimFolder();
    }
    for (const auto& entry : std::filesystem::directory_iterator(folder_)) {
      std::filesystem::remove_all(entry);
    }
  } catch (const std::runtime_error& error) {
    throw ReplicaFailure(error.what());
  }
}

void SqliteReplica::scrub() {
  use([](SqliteDatabase& database) {
    database.emptyLog();
    database.shortage();  // It sets the reserve aside, so that a new leader need not.
  });
}

std::string SqliteReplica::shortage() {
  return database_ ? database_->shortage() : "";
}

}  // namespace heddle
