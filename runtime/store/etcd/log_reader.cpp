#include "runtime/store/etcd/log_reader.hpp"

#include <sstream>

#include "actors/model/store_keys.hpp"
#include "runtime/store/etcd/format_one.hpp"

namespace heddle {
namespace {

// Above the last bound, so that no piece and no reader has them.
const std::string kPositionKey = kLastBound + "position";
const std::string kSealKey = kLastBound + "sealed";

struct LogPosition {
  uint64_t number = 0;
  std::string id;
  std::string previousId{};

  static LogPosition in(wire::Record::Reader record) {
    LogPosition position;
    std::istringstream(record.isMark() ? str(record.getMark()) : "") >> position.number >>
        position.id >> position.previousId;
    return position;
  }

  [[nodiscard]] Record record() const {
    return Record::build(
        [&](auto out) { out.setMark(fmt::format("{} {} {}", number, id, previousId)); });
  }
};

// Nothing if a rebuild has yet to finish.
std::optional<LogPosition> positionOf(Replica& replica) {
  std::optional<LogPosition> position;
  bool sealed = false;
  replica.scan(kPositionKey, keys::after(kSealKey),
               [&](const std::string& key, const Record& record) {
                 sealed = key == kSealKey;
                 if (key == kPositionKey) {
                   position = LogPosition::in(*record);
                 }
                 return true;
               });
  return sealed ? position : std::nullopt;
}

// An empty id fits any group.
bool applyGroups(KeyValues& etcd, LogPosition at, const Head& head, Replica& replica) {
  if (at.number < head.last) {
    ListReader groups(etcd, {groupName(at.number + 1), groupName(head.last + 1), head.revision});
    while (const auto group = groups.next()) {
      const auto changes = group->list->getChanges();
      const auto last = changes.size() > 0 ? changes[changes.size() - 1] : wire::Change::Reader();
      LogPosition next = LogPosition::in(last.isPut() ? last.getPut() : wire::Record::Reader());
      if (next.number != at.number + 1 || (!at.id.empty() && next.previousId != at.id)) {
        return false;
      }
      replica.apply(changes);
      at = std::move(next);
    }
  }
  return at.number == head.last && (at.id.empty() || at.id == head.lastId);
}

void applyFormatOne(KeyValues& etcd, const Head& head, Replica& replica) {
  ChangeListBuilder records;
  format_one::scan(etcd, {"", kLastBound, head.revision},
                   [&](const std::string& key, const Record& record) {
                     records.put(key, record);
                     if (records.bytes() > limits::kPageBytes) {
                       replica.apply(records.take()->getChanges());
                     }
                     return true;
                   });
  replica.apply(records.take()->getChanges());
  if (head.hasIntent) {
    replica.apply(format_one::readIntent(etcd, head.revision)->getChanges());
  }
}

// One that is being split has older copies of some records. Where they differ, the log says so.
void applyPieces(KeyValues& etcd, const Head& head, Replica& replica) {
  ListReader pieces(etcd, {kPieceKeys, keys::endOf(kPieceKeys), head.revision});
  while (const auto piece = pieces.next()) {
    replica.apply(piece->list->getChanges());
  }
}

}  // namespace

ChangeList makeGroup(capnp::List<wire::Change>::Reader changes, const Head& head,
                     const std::string& id) {
  ChangeListBuilder group;
  group.put(kPositionKey, LogPosition{head.last + 1, id, head.lastId}.record());
  return group.take(changes);
}

bool followLog(KeyValues& etcd, const Head& head, Replica& replica) {
  const auto position = positionOf(replica);
  return position && !position->id.empty() && applyGroups(etcd, *position, head, replica);
}

void rebuildReplica(KeyValues& etcd, const Head& head, Replica& replica) {
  replica.clear();
  if (head.stage <= Head::Stage::kMigrating) {
    applyFormatOne(etcd, head, replica);
  } else {
    applyPieces(etcd, head, replica);
  }
  if (head.stage == Head::Stage::kFormatOne) {
    return;  // It has no position, since that format has no log to follow.
  }
  if (!applyGroups(etcd, {head.covered, ""}, head, replica)) {
    throw Error("some of the keys below '{}' in {} are missing; restore a backup", kGroupKeys,
                etcd.name());
  }
  sealReplica(head, replica);
}

void sealReplica(const Head& head, Replica& replica) {
  ChangeListBuilder seal;
  seal.put(kPositionKey, LogPosition{head.last, head.lastId}.record());
  seal.put(kSealKey, Record::build([](auto out) { out.setMark(""); }));
  replica.apply(seal.take()->getChanges());
}

}  // namespace heddle
