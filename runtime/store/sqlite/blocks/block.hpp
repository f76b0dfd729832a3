#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

// A block holds records whose keys are neighbours, in order. The first of each kind is a *base*,
// and each later one is a delta against that alone. So a block is edited mostly by copying bytes.
namespace heddle::blocks {

// Only a record that is alone in its block may exceed this. With its first key, its checksum and
// SQLite's headers, a block then fits a page of 4,096 bytes.
constexpr size_t kBlockBytes = 3960;

struct Block {
  std::string first;  // The key of its first record.
  std::string entries;

  bool operator==(const Block&) const = default;
};

int64_t checksumOf(const Block& block);

// No block spans two sections, so damage to the history never hides what a manager needs to start.
inline std::string_view sectionOf(std::string_view key) {
  return key.substr(0, 1);
}

// The bases of one block.
class Bases {
public:
  class Base {
  public:
    explicit Base(std::string_view entry);

    [[nodiscard]] std::string_view entry() const { return entry_; }
    [[nodiscard]] std::string_view key() const { return key_; }
    std::string_view value();

  private:
    std::string entry_;
    std::string key_;
    std::string value_;  // Once it has been asked for.
  };

  // Null if there is none. Both results last until the next `add`.
  Base* find(char kind);
  Base& add(std::string_view entry) { return bases_.emplace_back(entry); }
  void clear() { bases_.clear(); }

private:
  std::vector<Base> bases_;
};

// Throws Error if the entries are malformed. What it returns lasts until the next `next`.
class BlockReader {
public:
  explicit BlockReader(std::string_view entries) : rest_(entries) {}

  // Moves to the first record, and then to each of the others. False after the last.
  bool next();
  std::string_view key();
  std::string_view value();
  // The size of this entry and those after it.
  [[nodiscard]] size_t bytesLeft() const { return entry_.size() + rest_.size(); }

private:
  friend class BlockWriter;

  std::string_view rest_;
  std::string_view entry_;
  Bases bases_;
  Bases::Base* base_ = nullptr;
  bool isBase_ = false;
  bool hasKey_ = false;
  std::string key_;
  std::string value_;
};

// Takes records in the order of their keys, and begins a new block whenever one is full.
class BlockWriter {
public:
  void add(std::string_view key, std::string_view value);
  // The record that `reader` is at, which must be of the open block's section.
  void copy(BlockReader& reader);

  [[nodiscard]] size_t openBytes() const { return open_.entries.size(); }
  void closeBlock();
  // Those that have been closed since the last call.
  std::vector<Block> takeBlocks();

private:
  void appendEntry(char kind, std::string_view key, std::string_view value);

  std::vector<Block> closed_;
  Block open_;
  Bases bases_;
  std::string deltas_;
};

}  // namespace heddle::blocks
