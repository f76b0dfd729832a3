#include "runtime/store/sqlite/blocks/flat_record.hpp"

#include <array>

#include <capnp/any.h>

namespace heddle::blocks {
namespace {

// A pointer's low 32 bits hold its kind, in two, and then its distance in words. The high 32 hold a
// struct's two sizes, or the size of a list's elements, in three, and then their number.
constexpr uint64_t kStructPointer = 0;
constexpr uint64_t kListPointer = 1;
constexpr uint64_t kListOfPointers = 6;
constexpr uint64_t kListOfStructs = 7;
constexpr std::array<uint64_t, 8> kElementBits{0, 1, 8, 16, 32, 64, 64, 64};

size_t dataWordsIn(uint64_t structPointer) {
  return structPointer >> 32 & 0xffff;
}

size_t structWordsIn(uint64_t structPointer) {
  return dataWordsIn(structPointer) + (structPointer >> 48);
}

}  // namespace

std::string_view FlatRecord::bytesOf(wire::Record::Reader record) {
  capnp::AnyStruct::Reader root(record);
  const auto data = root.getDataSection();
  const uint64_t pointer =
      uint64_t{root.getPointerSection().size()} << 48 | (data.size() / sizeof(uint64_t)) << 32;
  words_.assign(1, pointer);
  leavesSegment_ = false;
  const auto* from = reinterpret_cast<const uint64_t*>(data.begin());
  copyChildren(from, append(from, structWordsIn(pointer)), pointer);
  if (leavesSegment_ || pointer == 0) {
    const Owned<wire::Record> copy(record);
    words_.assign(copy.words().begin(), copy.words().end());
  }
  return {reinterpret_cast<const char*>(words_.data()), words_.size() * sizeof(uint64_t)};
}

// Returns where they are put.
size_t FlatRecord::append(const uint64_t* from, size_t words) {
  words_.insert(words_.end(), from, from + words);
  return words_.size() - words;
}

// For a struct that has been copied to `to`.
void FlatRecord::copyChildren(const uint64_t* from, size_t to, uint64_t structPointer) {
  for (size_t index = dataWordsIn(structPointer); index < structWordsIn(structPointer); ++index) {
    if (from[index] != 0) {
      copyTarget(from + index, to + index);
    }
  }
}

void FlatRecord::copyTarget(const uint64_t* pointer, size_t to) {
  const uint64_t kind = *pointer & 3;
  if (kind != kStructPointer && kind != kListPointer) {
    leavesSegment_ = true;
    return;
  }
  const uint64_t* from = pointer + 1 + (static_cast<int32_t>(*pointer) >> 2);
  size_t target = to;  // An empty struct's pointer leads to itself.
  if (kind == kListPointer) {
    target = copyList(from, *pointer);
  } else if (structWordsIn(*pointer) > 0) {
    target = append(from, structWordsIn(*pointer));
    copyChildren(from, target, *pointer);
  }
  words_[to] = *pointer >> 32 << 32 | static_cast<uint32_t>((target - to - 1) << 2) | kind;
}

size_t FlatRecord::copyList(const uint64_t* from, uint64_t listPointer) {
  const uint64_t elements = listPointer >> 32 & 7;
  const size_t count = listPointer >> 35;  // Of words, for structs. A tag comes before those.
  const size_t words = ((count * kElementBits.at(elements)) + 63) / 64;
  const size_t to = append(from, words + (elements == kListOfStructs ? 1 : 0));
  if (elements == kListOfStructs) {
    const size_t structs = structWordsIn(*from) == 0 ? 0 : static_cast<uint32_t>(*from) >> 2;
    for (size_t index = 0, at = 1; index < structs; ++index, at += structWordsIn(*from)) {
      copyChildren(from + at, to + at, *from);
    }
  } else if (elements == kListOfPointers) {
    for (size_t index = 0; index < count; ++index) {
      if (from[index] != 0) {
        copyTarget(from + index, to + index);
      }
    }
  }
  return to;
}

}  // namespace heddle::blocks
