#include "runtime/store/etcd/etcd_database.hpp"

#include "runtime/auth/authority.hpp"
#include "runtime/os/logging.hpp"
#include "runtime/store/etcd/format_one.hpp"
#include "runtime/store/etcd/log_reader.hpp"
#include "runtime/store/etcd/sqlite_replica.hpp"

namespace heddle {
namespace {

// A new leader has better things to do than a checkpoint.
constexpr std::chrono::seconds kRestAfterTakingOver{1};
constexpr std::chrono::seconds kRestAfterRefusal{10};

EtcdDatabase::Parts realParts(const EtcdSettings& settings, const Path& replicaFolder) {
  return {std::make_unique<Etcd>(settings, std::chrono::seconds(1), std::chrono::seconds(8)),
          std::make_unique<SqliteReplica>(replicaFolder), randomHex(16),
          [] {
            return std::chrono::floor<EtcdDatabase::Time>(
                std::chrono::steady_clock::now().time_since_epoch());
          },
          [](const std::string& text) { log(Level::kWarning, "store", text); }};
}

}  // namespace

EtcdDatabase::EtcdDatabase(Parts parts, const Path& inputsFolder)
    : DurableDatabase(inputsFolder),
      parts_(std::move(parts)),
      writer_(*parts_.etcd, parts_.writerName),
      space_(*parts_.etcd, parts_.sizes.historyBytes) {
  catchUp();
}

EtcdDatabase::EtcdDatabase(const EtcdSettings& settings, const Path& inputsFolder,
                           const Path& replicaFolder)
    : EtcdDatabase(realParts(settings, replicaFolder), inputsFolder) {}

bool EtcdDatabase::isFormatOne() const {
  return writer_.head.stage == Head::Stage::kFormatOne;
}

// Reads the head, and brings the replica to it. One of format 1 has no log to follow, and is loaded
// only `fromNothing`.
void EtcdDatabase::load(bool fromNothing) {
  constexpr int kTries = 3;
  replicaFits_ = false;
  unapplied_ = {};
  for (int tries = 1;; ++tries) {
    try {
      writer_.head = Head::read(*parts_.etcd);
      if (isFormatOne() && !fromNothing) {
        return;
      }
      if (fromNothing || !followLog(*parts_.etcd, writer_.head, *parts_.replica)) {
        rebuildReplica(*parts_.etcd, writer_.head, *parts_.replica);
      }
      replicaFits_ = true;
      return;
    } catch (const EtcdCompacted&) {
      if (tries == kTries) {
        throw;
      }
    } catch (const ReplicaFailure& failure) {
      if (std::exchange(fromNothing, true)) {
        throw Error("cannot keep this manager's replica of etcd: {}", failure.what());
      }
      parts_.warn("this manager's replica of etcd is damaged or gone, and is being made again");
    }
  }
}

bool EtcdDatabase::catchUp() {
  const std::string before = writer_.head.lastId;
  checkpointer_.reset();  // It knows only of this writer's groups.
  load(false);
  if (replicaFits_) {
    scrubIfDue();
  }
  return writer_.head.lastId != before;
}

void EtcdDatabase::leadAs(std::string leader) {
  writer_.leader = std::move(leader);
  catchUp();
}

void EtcdDatabase::freeze() {
  if (isFormatOne()) {
    load(true);
  }
}

// Brings the replica up to date first. If it fails, it is made again and `work` is repeated.
template <class Work>
void EtcdDatabase::useReplica(const Work& work) {
  if (replicaFits_) {
    try {
      if (unapplied_) {
        parts_.replica->apply(unapplied_->getChanges());
        unapplied_ = {};
      }
      work();
      return;
    } catch (const ReplicaFailure&) {
      parts_.warn("this manager's replica of etcd is damaged or gone, and is being made again");
    }
  }
  checkpointer_.reset();
  load(true);
  work();
}

void EtcdDatabase::scrubIfDue() {
  if (parts_.now() >= scrubAt_) {
    scrubAt_ = parts_.now() + kScrubInterval;
    useReplica([this] { parts_.replica->scrub(); });
  }
}

void EtcdDatabase::scan(const std::string& from, const std::string& until, const Visitor& visit) {
  if (isFormatOne() && !replicaFits_) {
    format_one::scan(*parts_.etcd, {from, until}, visit);
    return;
  }
  std::string visited;
  useReplica([&] {
    parts_.replica->scan(visited.empty() ? from : visited + '\x01', std::min(until, kLastBound),
                         [&](const std::string& key, const Record& record) {
                           visited = key;
                           return visit(key, record);
                         });
  });
}

// One write makes it format 2, with the old records in place of pieces. It comes after they have
// all been read, so that a store which cannot migrate is left as it was.
void EtcdDatabase::migrate() {
  load(true);
  if (isFormatOne()) {
    Head next = writer_.head;
    next.stage = Head::Stage::kMigrating;
    next.lastId = writer_.newId();
    writer_.advance(next, {});
    useReplica([this] { sealReplica(writer_.head, *parts_.replica); });
  }
}

uint32_t EtcdDatabase::raiseEpoch() {
  catchUp();
  if (isFormatOne()) {
    migrate();
  }
  append(epochAfter(epoch()), {});
  looksAfterStore_ = true;
  restUntil_ = parts_.now() + kRestAfterTakingOver;
  return epoch();
}

void EtcdDatabase::commitRecords(uint32_t epoch, capnp::List<wire::Change>::Reader changes) {
  useReplica([] {});
  requireLatest(epoch);
  if (isFormatOne()) {
    throw Error("{} has yet to migrate; restart the manager", name());
  }
  append(epoch, changes);
}

void EtcdDatabase::append(uint32_t epoch, capnp::List<wire::Change>::Reader changes) {
  const std::string id = writer_.newId();
  const ChangeList group = makeGroup(changes, writer_.head, id);
  const std::string name = groupName(writer_.head.last + 1);
  StagedList staged = stageList(writer_, name, group, name, parts_.sizes.partBytes);
  Head next = writer_.head;
  next.epoch = epoch;
  next.lastId = id;
  ++next.last;
  writer_.advance(next, {std::move(staged.erase), std::move(staged.lastPart)});
  unapplied_ = group;
  if (checkpointer_) {
    checkpointer_->note(group, staged.storedBytes, parts_.now());
  }
}

// A leader whose head this replaces restarts its actors, but it writes only while a cluster begins.
Record EtcdDatabase::putIfAbsent(const std::string& key, const Record& record) {
  constexpr int kTries = 100;
  for (int tries = 1;; ++tries) {
    catchUp();
    if (Record found = get(key)) {  // Reading works even when etcd is full.
      return found;
    }
    try {
      if (isFormatOne()) {  // A manager of that format may lead, or be starting too.
        writer_.advance(writer_.head, {format_one::put(key, record)});
      } else {
        ChangeListBuilder put;
        put.put(key, record);
        append(epoch(), put.take()->getChanges());
      }
      return get(key);
    } catch (const Overtaken&) {
      if (tries == kTries) {
        throw;
      }
    }
  }
}

std::string EtcdDatabase::shortage() {
  return space_.shortage().empty() ? parts_.replica->shortage() : space_.shortage();
}

bool EtcdDatabase::checkpoint() {
  bool more = false;
  try {
    useReplica([&] {
      if (!checkpointer_) {
        checkpointer_.emplace(writer_, *parts_.replica, parts_.sizes);
      }
      more = checkpointer_->step(parts_.now());
    });
  } catch (const Error& error) {
    parts_.warn(fmt::format("cannot make a checkpoint: {}", error.what()));
    checkpointer_.reset();
    restUntil_ = parts_.now() + kRestAfterRefusal;
  }
  return more;
}

std::optional<std::chrono::milliseconds> EtcdDatabase::upkeep() {
  if (!looksAfterStore_) {
    return std::nullopt;
  }
  useReplica([] {});
  scrubIfDue();
  space_.step(parts_.now(), writer_.bytesWritten());
  const bool more = parts_.now() >= restUntil_ && space_.hasRoomForCheckpoint() && checkpoint();
  return std::chrono::milliseconds(more ? 1 : 1000);
}

}  // namespace heddle
