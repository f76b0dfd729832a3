#include "runtime/store/sqlite/blocks/block.hpp"

#include <algorithm>
#include <utility>

#include <xxhash.h>

#include "actors/model/error.hpp"
#include "runtime/store/sqlite/blocks/delta.hpp"

namespace heddle::blocks {
namespace {

// Its kind, the sizes of its two deltas, and those.
struct EntryParts {
  std::string_view whole;
  std::string_view key;
  std::string_view value;
};

EntryParts firstEntryOf(std::string_view entries) {
  std::string_view rest = entries.substr(1);
  const size_t keyBytes = takeVarint(rest);
  const size_t valueBytes = takeVarint(rest);
  if (keyBytes > rest.size() || valueBytes > rest.size() - keyBytes) {
    throw Error("malformed block");
  }
  return {entries.substr(0, entries.size() - rest.size() + keyBytes + valueBytes),
          rest.substr(0, keyBytes), rest.substr(keyBytes, valueBytes)};
}

// The tag of a Record's union follows the root pointer. Any other choice would only pack worse.
char kindOfValue(std::string_view value) {
  return static_cast<char>(wordAt(value, 1));
}

}  // namespace

int64_t checksumOf(const Block& block) {
  return static_cast<int64_t>(
      XXH3_64bits_withSeed(block.entries.data(), block.entries.size(),
                           XXH3_64bits(block.first.data(), block.first.size())));
}

Bases::Base::Base(std::string_view entry) : entry_(entry) {
  applyDelta({}, firstEntryOf(entry).key, key_);
}

std::string_view Bases::Base::value() {
  if (value_.empty()) {
    applyDelta({}, firstEntryOf(entry_).value, value_);
  }
  return value_;
}

Bases::Base* Bases::find(char kind) {
  const auto found =
      std::ranges::find_if(bases_, [kind](const Base& base) { return base.entry()[0] == kind; });
  return found == bases_.end() ? nullptr : &*found;
}

bool BlockReader::next() {
  if (rest_.empty()) {
    return false;
  }
  entry_ = firstEntryOf(rest_).whole;
  rest_.remove_prefix(entry_.size());
  hasKey_ = false;
  base_ = bases_.find(entry_[0]);
  isBase_ = base_ == nullptr;
  if (isBase_) {
    base_ = &bases_.add(entry_);
  }
  return true;
}

std::string_view BlockReader::key() {
  if (isBase_) {
    return base_->key();
  }
  if (!std::exchange(hasKey_, true)) {
    applyDelta(base_->key(), firstEntryOf(entry_).key, key_);
  }
  return key_;
}

std::string_view BlockReader::value() {
  if (isBase_) {
    return base_->value();
  }
  applyDelta(base_->value(), firstEntryOf(entry_).value, value_);
  return value_;
}

void BlockWriter::add(std::string_view key, std::string_view value) {
  if (sectionOf(key) != sectionOf(open_.first)) {
    closeBlock();
  }
  const char kind = kindOfValue(value);
  size_t start = openBytes();
  appendEntry(kind, key, value);
  if (start > 0 && openBytes() > kBlockBytes) {
    open_.entries.resize(std::exchange(start, 0));
    closeBlock();
    appendEntry(kind, key, value);
  }
  if (start == 0) {
    open_.first = key;
  }
  if (bases_.find(kind) == nullptr) {
    bases_.add(std::string_view(open_.entries).substr(start));
  }
}

void BlockWriter::appendEntry(char kind, std::string_view key, std::string_view value) {
  Bases::Base* base = bases_.find(kind);
  deltas_.clear();
  appendDelta(base != nullptr ? base->key() : "", key, deltas_);
  const size_t keyBytes = deltas_.size();
  appendDelta(base != nullptr ? base->value() : "", value, deltas_);
  open_.entries += kind;
  appendVarint(keyBytes, open_.entries);
  appendVarint(deltas_.size() - keyBytes, open_.entries);
  open_.entries += deltas_;
}

void BlockWriter::copy(BlockReader& reader) {
  const Bases::Base* base = bases_.find(reader.entry_[0]);
  const bool readsTheSame =
      reader.isBase_ ? base == nullptr : base != nullptr && base->entry() == reader.base_->entry();
  if (!readsTheSame || (openBytes() > 0 && openBytes() + reader.entry_.size() > kBlockBytes)) {
    add(reader.key(), reader.value());
    return;
  }
  if (openBytes() == 0) {
    open_.first = reader.key();
  }
  if (reader.isBase_) {
    bases_.add(reader.entry_);
  }
  open_.entries += reader.entry_;
}

void BlockWriter::closeBlock() {
  if (openBytes() > 0) {
    closed_.push_back(open_);  // A copy, so that the next block has the room already.
    open_.entries.clear();
    bases_.clear();
  }
}

std::vector<Block> BlockWriter::takeBlocks() {
  return std::exchange(closed_, {});
}

}  // namespace heddle::blocks
