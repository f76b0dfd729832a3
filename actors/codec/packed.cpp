#include "actors/codec/packed.hpp"

#include <bit>

#include <absl/container/fixed_array.h>

namespace heddle {

PackedWords::PackedWords(std::span<const uint64_t> words) {
  if (words.empty()) {
    return;
  }
  const uint32_t count = words.size();
  absl::FixedArray<uint8_t, 1024> scratch(sizeof(count) + (9 * words.size()));
  std::memcpy(scratch.data(), &count, sizeof(count));
  uint8_t* out = scratch.data() + sizeof(count);
  for (uint64_t word : words) {
    uint8_t* const mask = out++;
    unsigned bits = 0;
    for (unsigned bit = 1; word != 0; word >>= 8U, bit <<= 1U) {
      const auto byte = static_cast<uint8_t>(word);
      *out = byte;
      out += byte != 0 ? 1 : 0;
      bits |= byte != 0 ? bit : 0;
    }
    *mask = bits;
  }
  bytes_ = std::make_unique_for_overwrite<uint8_t[]>(out - scratch.data());
  std::copy(scratch.data(), out, bytes_.get());
}

uint32_t PackedWords::size() const {
  uint32_t count = 0;
  std::memcpy(&count, bytes_.get(), sizeof(count));
  return count;
}

void PackedWords::unpackInto(uint64_t* zeroed) const {
  const uint8_t* in = bytes_.get() + sizeof(uint32_t);
  for (uint64_t& word : std::span(zeroed, size())) {
    for (unsigned bits = *in++; bits != 0; bits &= bits - 1) {
      word |= uint64_t{*in++} << (8U * std::countr_zero(bits));
    }
  }
}

}  // namespace heddle
