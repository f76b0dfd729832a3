#include "actors/codec/packed.hpp"

#include <array>
#include <bit>
#include <cstring>

#include <absl/container/fixed_array.h>
#include <capnp/message.h>

namespace heddle {

PackedSegment::PackedSegment(std::span<const uint64_t> words) {
  if (words.empty()) {
    return;
  }
  const uint32_t count = words.size();
  absl::FixedArray<uint8_t, 1024> scratch(sizeof(count) + words.size_bytes() + count);
  std::memcpy(scratch.data(), &count, sizeof(count));
  uint8_t* end = scratch.data() + sizeof(count);
  for (uint64_t word : words) {
    uint8_t* mask = end++;
    unsigned bits = 0;
    for (unsigned bit = 1; word != 0; word >>= 8U, bit <<= 1U) {
      *end = static_cast<uint8_t>(word);
      const bool isKept = static_cast<uint8_t>(word) != 0;
      end += isKept ? 1 : 0;
      bits |= isKept ? bit : 0;
    }
    *mask = bits;
  }
  bytes_ = std::make_unique_for_overwrite<uint8_t[]>(end - scratch.data());
  std::copy(scratch.data(), end, bytes_.get());
}

// The copy that Owned would make takes a second walk, to measure it first.
PackedSegment PackedSegment::of(capnp::AnyStruct::Reader source) {
  std::array<capnp::word, 64> scratch{};
  capnp::MallocMessageBuilder builder(kj::arrayPtr(scratch.data(), scratch.size()));
  builder.setRoot(source);
  if (const auto segments = builder.getSegmentsForOutput(); segments.size() == 1) {
    return PackedSegment(
        {reinterpret_cast<const uint64_t*>(segments[0].begin()), segments[0].size()});
  }
  return PackedSegment(Owned<capnp::AnyStruct>(source).words());
}

size_t PackedSegment::words() const {
  uint32_t count = 0;
  std::memcpy(&count, bytes_.get(), sizeof(count));
  return count;
}

size_t PackedSegment::unpackTo(uint64_t* block) const {
  const uint8_t* next = bytes_.get() + sizeof(uint32_t);
  for (uint64_t& out : std::span(block, words())) {
    uint64_t word = 0;
    for (unsigned bits = *next++; bits != 0; bits &= bits - 1) {
      word |= uint64_t{*next++} << (8 * std::countr_zero(bits));
    }
    out = word;
  }
  return words();
}

}  // namespace heddle
