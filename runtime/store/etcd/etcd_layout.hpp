#pragma once

#include <deque>

#include "actors/model/limits.hpp"
#include "runtime/store/database.hpp"
#include "runtime/store/etcd/head.hpp"

// How the store lies in etcd. The log has a group of changes for each commit. A piece has all the
// records from the bound of the piece before it up to its own, as they were at some time since the
// head's `covered`. A change does not depend on what it replaces, so the pieces and then the groups
// after `covered` give the store as it is now.
//
// Both are lists of changes, compressed and cut into parts. A part's key is the list's name, a zero
// byte, the head's `writes` when the list was begun, the part's number and the count of parts. A
// list counts once its last part is there, and that write erases any earlier one of its name.
namespace heddle {

using ChangeList = Owned<wire::StoreRequest>;

inline const std::string kGroupKeys = "log/";
inline const std::string kPieceKeys = "piece/";
// The bound of the last piece. Every record's key is below it.
inline const std::string kLastBound = "~";

// Tests make these small.
struct LogSizes {
  size_t partBytes = KeyValues::kMostBytes / 2;
  size_t pieceBytes = 256 * limits::kKib;   // Before compression.
  size_t stepBytes = limits::kMib;          // Likewise: what one step of a checkpoint rewrites.
  size_t logBytes = 2 * limits::kMib;       // So much log, at least, calls for a checkpoint.
  size_t historyBytes = 16 * limits::kMib;  // So much of etcd's history calls for a compaction.
};

std::string groupName(uint64_t number);
// Above the keys of all the parts of `name`, and below those of any later name.
std::string afterParts(const std::string& name);

// Writes all but the last part now, and returns the operations that make the list count. They also
// erase every key from `eraseFrom` up to it.
struct StagedList {
  KeyValues::Operation erase;
  KeyValues::Operation lastPart;
  size_t storedBytes = 0;
};
StagedList stageList(HeadWriter& writer, const std::string& name, const ChangeList& list,
                     const std::string& eraseFrom, size_t partBytes);

// Goes through a range of keys, a page of about a megabyte at a time.
class PairReader {
public:
  PairReader(KeyValues& etcd, KeyValues::Range range) : etcd_(etcd), rest_(std::move(range)) {}

  std::optional<KeyValues::Pair> next();

private:
  KeyValues& etcd_;
  KeyValues::Range rest_;
  std::deque<KeyValues::Pair> page_;
  size_t limit_ = 64;
  bool more_ = true;
};

// The name of the list that this key completes, if it does.
std::optional<std::string> nameCompletedBy(const std::string& key);

// Goes through the whole lists in a range of keys.
class ListReader {
public:
  struct Found {
    std::string name;
    ChangeList list;
    size_t storedBytes = 0;
  };

  ListReader(KeyValues& etcd, KeyValues::Range range)
      : etcd_(etcd), pairs_(etcd, std::move(range)) {}

  // Throws Error for a damaged one.
  std::optional<Found> next();

private:
  KeyValues& etcd_;
  PairReader pairs_;
};

// Makes a list in one block, and copies each change once.
class ChangeListBuilder {
public:
  void put(std::string key, Record record);

  [[nodiscard]] size_t bytes() const { return words_ * sizeof(capnp::word); }
  [[nodiscard]] bool empty() const { return puts_.empty(); }
  // Those of `first` that change records, and then the puts. It starts anew afterwards.
  ChangeList take(capnp::List<wire::Change>::Reader first = {});

private:
  std::vector<std::pair<std::string, Record>> puts_;
  size_t words_ = 0;
};

}  // namespace heddle
