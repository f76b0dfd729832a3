#include "runtime/store/sqlite/sqlite_database.hpp"

#include <algorithm>

#include "actors/model/error.hpp"

namespace heddle {
namespace {

// Pruned history is freed faster than commits add to it, and in steps that are about as costly as
// a commit.
constexpr int64_t kBlocksTidiedAlone = 32;
constexpr int64_t kBlocksTidiedInCommit = 2;
constexpr int64_t kChangesForTidiedBlock = 32;
constexpr std::chrono::milliseconds kBetweenTidying{50};

}  // namespace

SqliteDatabase::SqliteDatabase(const Path& file, const UpgradeListener& onUpgrade)
    : DurableDatabase(file.parent_path()),
      reserve_(file),
      file_(reserve_.spendOn([&] { return openStore(file, onUpgrade); })),
      epoch_(file_, "SELECT epoch FROM fence"),
      snapshot_(file_, "SELECT epoch FROM fence"),
      records_(file_),
      checkpointer_(file_),
      paths_(sqliteFiles(file)),
      seen_(look()) {}

SqliteDatabase::FileStates SqliteDatabase::look() const {
  FileStates states;
  std::ranges::transform(paths_, states.begin(), FileState::of);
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

// Nothing but our own checkpoints should change the store's file, and only a commit shortens its
// log.
void SqliteDatabase::requireUntouched() {
  const FileState expected = checkpointer_.takeOutcome().value_or(seen_[0]);
  const FileStates states = requireInPlace();
  if ((checkpointer_.isCopying() ? states[0].size < expected.size : states[0] != expected) ||
      states[1].size < seen_[1].size) {
    throw Error("{} was overwritten or cut short while in use; see 'heddle admin inspect'",
                file_.file().string());
  }
  seen_[0] = states[0];
}

template <class Work>
void SqliteDatabase::transact(const Work& work) {
  reserve_.spendOn([&] { file_.transact(work); });
  seen_ = requireInPlace();
  if (checkpointer_.afterCommit()) {
    seen_ = requireInPlace();
  }
}

uint32_t SqliteDatabase::epoch() {
  return epoch_.firstRow([&] { return epoch_.integer(0); }).value_or(0);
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
  requireUntouched();
  transact([&] {
    requireLatest(epoch);
    records_.apply(blocks::netEdits(changes));
    isUntidy_ = records_.tidy(kBlocksTidiedInCommit + (changes.size() / kChangesForTidiedBlock));
  });
}

void SqliteDatabase::emptyLog() {
  requireUntouched();
  checkpointer_.finishCopy();
  file_.run("PRAGMA wal_checkpoint(TRUNCATE)");
  seen_ = requireInPlace();
}

std::optional<std::chrono::milliseconds> SqliteDatabase::upkeep() {
  if (isUntidy_ && std::chrono::steady_clock::now() >= tidiedAt_ + kBetweenTidying) {
    tidy();
    tidiedAt_ = std::chrono::steady_clock::now();
  }
  return isUntidy_ ? std::optional(kBetweenTidying) : std::nullopt;
}

bool SqliteDatabase::tidy() {
  try {
    requireUntouched();
    transact([&] { isUntidy_ = records_.tidy(kBlocksTidiedAlone); });
  } catch (const Error&) {
    isUntidy_ = false;  // The next commit meets the cause, and can tell somebody.
  }
  return isUntidy_;
}

Record SqliteDatabase::putIfAbsent(const std::string& key, const Record& record) {
  transact([&] {
    if (!get(key)) {
      records_.apply({{blocks::Edit::Kind::kPut, key, {}, *record}});
    }
  });
  return get(key);
}

void SqliteDatabase::scan(const std::string& from, const std::string& until, const Visitor& visit) {
  // While a statement has a row, all others see the same moment of the file.
  const auto release = kj::defer([&] { snapshot_.rewind(); });
  snapshot_.with().step();
  records_.scan(from, until, visit);
}

}  // namespace heddle
