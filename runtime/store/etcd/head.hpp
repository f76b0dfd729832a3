#pragma once

#include "runtime/store/etcd/key_values.hpp"

namespace heddle {

constexpr const char* kHeadKey = "head";

// The one key that every write replaces. It says which of the others count.
struct Head {
  // A store goes through these in order. A new one begins as an empty store of format 1.
  enum class Stage : uint8_t {
    kFormatOne,  // A key for each record.
    kMigrating,  // Those records, and then the log. Pieces are being made from them.
    kErasing,    // The pieces, and then the log. The old records are being erased.
    kSteady,
  };

  Stage stage = Stage::kFormatOne;
  uint32_t epoch = 0;
  bool hasIntent = false;  // Format 1 was left halfway through a large commit.
  uint64_t writes = 0;     // How often the head has been replaced, in format 2.
  uint64_t last = 0;       // The number of the latest group.
  std::string lastId{};    // Its id, which no other group of any cluster has.
  uint64_t covered = 0;    // The pieces hold the effect of every group up to this.
  // The bound of a piece whose first records have moved to others, and which still has copies.
  std::string split{};
  std::optional<std::string> text{};  // As it is stored, if it is.
  int64_t revision = 0;               // Of etcd, when it was read.

  // Throws Error for a format that this build does not read.
  static Head read(KeyValues& etcd);
};

// Another write came first, or this writer no longer leads. An unanswered try may have worked just
// before that, so this is no refusal.
struct Overtaken : EtcdSilent {
  Overtaken() : EtcdSilent("another manager has taken over from this one") {}
};

// Each transaction requires that the head is as this writer last saw it, and that `leader` still
// holds the election. So it is fenced, and safe to try again.
class HeadWriter {
public:
  // No other writer ever has this `name`.
  HeadWriter(KeyValues& etcd, std::string name) : etcd_(etcd), name_(std::move(name)) {}

  // Replaces the head and carries out the operations, or throws Error and does neither.
  void advance(Head next, std::vector<KeyValues::Operation> operations);

  std::string newId();
  [[nodiscard]] KeyValues& etcd() const { return etcd_; }
  // Roughly what its transactions have added to etcd's history.
  [[nodiscard]] uint64_t bytesWritten() const { return bytesWritten_; }

  Head head;
  std::string leader;  // If it is empty, the head alone is the fence.

private:
  bool isStored(const Head& next);

  KeyValues& etcd_;
  std::string name_;
  uint64_t ids_ = 0;
  uint64_t bytesWritten_ = 0;
};

}  // namespace heddle
