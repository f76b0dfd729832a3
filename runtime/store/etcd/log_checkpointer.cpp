#include "runtime/store/etcd/log_checkpointer.hpp"

#include "actors/model/store_keys.hpp"
#include "runtime/store/etcd/format_one.hpp"

namespace heddle {
namespace {

constexpr size_t kKeysForEachStep = 4096;
constexpr size_t kMostPiecesMerged = 8;
constexpr size_t kUsualCompression = 16;
constexpr size_t kGroupOverheadBytes = 200;

}  // namespace

LogCheckpointer::LogCheckpointer(HeadWriter& writer, Replica& replica, const LogSizes& sizes)
    : writer_(writer),
      replica_(replica),
      sizes_(sizes),
      listing_(writer.etcd(), {kPieceKeys, keys::endOf(kPieceKeys), 0, true}),
      pieces_{{kLastBound, {}}} {}

void LogCheckpointer::note(const ChangeList& group, size_t storedBytes, Time now) {
  bytesSinceStep_ += group.bytes().size();
  if (phase_ != Phase::kListing) {  // Or else it will be recalled.
    markChanges(group, storedBytes, now + kErasureDelay);
  }
}

bool LogCheckpointer::step(Time now) {
  if (phase_ == Phase::kWaiting && isDue(now)) {
    begin();
  }
  if (phase_ == Phase::kListing) {
    list(now);
  } else if (phase_ == Phase::kRecalling) {
    recall(now);
  } else if (!trims_.empty() && trims_.front().first <= now) {
    trimLog(now);
  } else if (phase_ == Phase::kWriting) {
    write(now);
  } else if (writer_.head.stage == Head::Stage::kErasing) {
    eraseFormatOne();
  } else {
    bytesSinceStep_ = 0;
    return false;
  }
  return true;
}

// More than the commits have added meanwhile, so that a checkpoint ends under any load.
size_t LogCheckpointer::stepBytes() const {
  return std::max(sizes_.stepBytes, 2 * bytesSinceStep_);
}

void LogCheckpointer::list(Time now) {
  for (size_t count = 0; count < kKeysForEachStep; ++count) {
    const auto pair = listing_.next();
    if (!pair) {
      const Head& head = writer_.head;
      if (head.stage == Head::Stage::kMigrating) {
        mark(pieces_[kLastBound]);  // Its range has the records that are in no piece yet.
        dueAt_ = now;
      }
      trims_.emplace_back(now + kTrimDelay, head.covered);
      recalling_.emplace(writer_.etcd(), KeyValues::Range{groupName(head.covered + 1),
                                                          afterParts(groupName(head.last))});
      phase_ = head.covered < head.last ? Phase::kRecalling : Phase::kWaiting;
      return;
    }
    if (const auto name = nameCompletedBy(pair->key)) {
      pieces_[name->substr(kPieceKeys.size())];
    }
  }
}

void LogCheckpointer::recall(Time now) {
  for (size_t bytes = 0; bytes < sizes_.stepBytes;) {
    const auto group = recalling_->next();
    if (!group) {
      recalling_.reset();
      phase_ = Phase::kWaiting;
      return;
    }
    markChanges(group->list, group->storedBytes, now);  // Nothing tells how old an erasure is.
    bytes += group->list.bytes().size();
  }
}

void LogCheckpointer::markChanges(const ChangeList& group, size_t storedBytes, Time erasureDue) {
  logBytes_ += storedBytes + kGroupOverheadBytes;
  for (const auto change : group->getChanges()) {
    auto piece = pieces_.upper_bound(view(change.getKey()));
    if (piece == pieces_.end()) {
      continue;  // The group's own position.
    }
    mark(piece->second);
    if (change.isErasePrefix()) {
      const std::string end = keys::endOf(str(change.getKey()));
      for (; piece->first < end && piece->first != kLastBound; ++piece) {
        mark(std::next(piece)->second);
      }
      dueAt_ = std::min(dueAt_.value_or(erasureDue), erasureDue);
    }
  }
}

void LogCheckpointer::mark(Piece& piece) {
  changedPieces_ += std::exchange(piece.changed, true) ? 0 : 1;
}

// By size, only once the log is about as large as what would be rewritten.
bool LogCheckpointer::isDue(Time now) const {
  return (dueAt_ && *dueAt_ <= now) ||
         logBytes_ >=
             std::max(sizes_.logBytes, changedPieces_ * sizes_.pieceBytes / kUsualCompression);
}

void LogCheckpointer::begin() {
  for (auto& [bound, piece] : pieces_) {
    piece.owed = piece.changed;
  }
  target_ = writer_.head.last;
  cursor_.clear();
  logBytes_ = 0;
  dueAt_.reset();
  phase_ = Phase::kWriting;
}

// A piece that is being split comes first, even if an earlier leader began that. So only one ever
// has old copies, and they are gone before the groups that put them right.
LogCheckpointer::Pieces::iterator LogCheckpointer::nextOwed(const std::string& split) {
  if (!split.empty()) {
    return pieces_.try_emplace(split).first;
  }
  const auto found = std::find_if(pieces_.lower_bound(cursor_), pieces_.end(),
                                  [](const auto& entry) { return entry.second.owed; });
  cursor_ = found == pieces_.end() ? kLastBound : found->first;
  return found;
}

void LogCheckpointer::write(Time now) {
  Transaction transaction{.split = writer_.head.split};
  auto piece = nextOwed(transaction.split);
  while (piece != pieces_.end() && transaction.bytes < stepBytes() &&
         transaction.storedBytes < sizes_.partBytes &&
         transaction.operations.size() + 2 <= KeyValues::kMostOperations) {
    rewrite(piece, transaction);
    piece = nextOwed(transaction.split);
  }
  Head next = writer_.head;
  next.split = transaction.split;
  if (piece == pieces_.end()) {
    next.covered = target_;
    next.stage = std::max(next.stage, Head::Stage::kErasing);
    trims_.emplace_back(now + kTrimDelay, target_);
    phase_ = Phase::kWaiting;
  }
  writer_.advance(next, std::move(transaction.operations));
  bytesSinceStep_ = 0;
}

// Makes one piece from the start of `first`'s range. It takes in owed neighbours if there is room,
// and otherwise ends early, and leaves the rest of the range to the piece that had it.
void LogCheckpointer::rewrite(Pieces::iterator first, Transaction& transaction) {
  const std::string from = first == pieces_.begin() ? "" : std::prev(first)->first;
  auto last = first;
  for (size_t count = 1; count < kMostPiecesMerged && std::next(last) != pieces_.end() &&
                         std::next(last)->second.owed;
       ++count) {
    ++last;
  }
  std::string bound = last->first;
  ChangeListBuilder records;
  replica_.scan(from, last->first, [&](const std::string& key, const Record& record) {
    if (records.bytes() >= sizes_.pieceBytes) {
      bound = key;
      return false;
    }
    records.put(key, record);
    return true;
  });
  const auto rest = pieces_.upper_bound(bound);
  transaction.split = pieces_.contains(bound) ? "" : rest->first;
  changedPieces_ -= std::count_if(first, rest, [](const auto& old) { return old.second.changed; });
  pieces_.erase(first, rest);
  if (!records.empty() || bound == kLastBound) {
    pieces_[bound];
  }

  const std::string name = kPieceKeys + bound;
  const std::string eraseFrom = afterParts(kPieceKeys + from);
  if (records.empty()) {
    transaction.operations.push_back({eraseFrom, "", afterParts(name)});
    return;
  }
  transaction.bytes += records.bytes();
  StagedList staged = stageList(writer_, name, records.take(), eraseFrom, sizes_.partBytes);
  transaction.storedBytes += staged.lastPart.value.size();
  transaction.operations.push_back(std::move(staged.erase));
  transaction.operations.push_back(std::move(staged.lastPart));
}

void LogCheckpointer::trimLog(Time now) {
  uint64_t covered = 0;
  for (; !trims_.empty() && trims_.front().first <= now; trims_.pop_front()) {
    covered = trims_.front().second;
  }
  writer_.advance(writer_.head, {{kGroupKeys, "", afterParts(groupName(covered))}});
}

// A page at a time, since etcd does nothing else while it erases.
void LogCheckpointer::eraseFormatOne() {
  const KeyValues::Range records{format_one::kRecordKeys, keys::endOf(format_one::kRecordKeys), 0,
                                 true};
  const KeyValues::Page page = writer_.etcd().range(records, kKeysForEachStep);
  Head next = writer_.head;
  next.stage = page.more ? Head::Stage::kErasing : Head::Stage::kSteady;
  next.hasIntent = false;
  writer_.advance(next,
                  {{records.from, "", page.more ? page.pairs.back().key + '\0' : records.until},
                   {format_one::kIntentKeys, "", keys::endOf(format_one::kIntentKeys)}});
}

}  // namespace heddle
