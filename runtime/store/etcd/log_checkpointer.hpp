#pragma once

#include <chrono>
#include <map>

#include "runtime/store/etcd/etcd_layout.hpp"
#include "runtime/store/etcd/replica.hpp"

namespace heddle {

// Keeps the log short. A checkpoint rewrites the pieces that the log has changed, a few at each
// step, between commits; the groups that it covers are then erased. All that it knows can be read
// from etcd again, so a new leader, or one whose step has thrown, makes a new one.
class LogCheckpointer {
public:
  using Time = std::chrono::milliseconds;

  // An application's secrets are erased by prefix, and stay in etcd until the next checkpoint.
  static constexpr std::chrono::seconds kErasureDelay{30};
  // How long covered groups are left for the standbys to read.
  static constexpr std::chrono::seconds kTrimDelay{10};

  LogCheckpointer(HeadWriter& writer, Replica& replica, const LogSizes& sizes);

  // For each group, once it is stored.
  void note(const ChangeList& group, size_t storedBytes, Time now);
  // The replica must be up to date. True if another step could follow at once.
  bool step(Time now);

private:
  enum class Phase : uint8_t {
    kListing,    // Reading the pieces' bounds.
    kRecalling,  // Reading the log that was there before, to learn which pieces it changed.
    kWaiting,
    kWriting,
  };
  struct Piece {
    bool changed = false;  // Since it was written.
    bool owed = false;     // The checkpoint under way has yet to write it.
  };
  using Pieces = std::map<std::string, Piece, std::less<>>;  // By their bounds.
  struct Transaction {
    std::vector<KeyValues::Operation> operations;
    std::string split;
    size_t bytes = 0;
    size_t storedBytes = 0;
  };

  void list(Time now);
  void recall(Time now);
  void markChanges(const ChangeList& group, size_t storedBytes, Time erasureDue);
  void mark(Piece& piece);
  [[nodiscard]] bool isDue(Time now) const;
  void begin();
  void write(Time now);
  Pieces::iterator nextOwed(const std::string& split);
  void rewrite(Pieces::iterator first, Transaction& transaction);
  void trimLog(Time now);
  void eraseFormatOne();
  [[nodiscard]] size_t stepBytes() const;

  HeadWriter& writer_;
  Replica& replica_;
  LogSizes sizes_;
  Phase phase_ = Phase::kListing;
  PairReader listing_;
  std::optional<ListReader> recalling_;
  Pieces pieces_;
  size_t changedPieces_ = 0;
  size_t logBytes_ = 0;        // Since the last checkpoint began.
  size_t bytesSinceStep_ = 0;  // Of groups, before compression.
  std::optional<Time> dueAt_;
  uint64_t target_ = 0;  // The last group that the checkpoint under way will cover.
  std::string cursor_;
  std::deque<std::pair<Time, uint64_t>> trims_;  // When the groups up to a number may go.
};

}  // namespace heddle
