#include "actors/codec/gather.hpp"

#include <algorithm>
#include <bit>

namespace heddle {

static_assert(std::endian::native == std::endian::little, "pointers are edited as numbers");

namespace {

// As Cap'n Proto's encoding specifies it: the low 32 bits of a pointer hold its kind, in two, and
// then its distance in words. A struct pointer goes on with the sizes of the struct's two sections.
size_t dataWordsOf(uint64_t structPointer) {
  return structPointer >> 32 & 0xffff;
}

size_t pointersOf(uint64_t structPointer) {
  return structPointer >> 48;
}

}  // namespace

size_t bodyWords(std::span<const uint64_t> block) {
  return block.size() - 1 - dataWordsOf(block[0]) - pointersOf(block[0]);
}

size_t copyBlock(std::span<const uint64_t> block, capnp::AnyStruct::Builder element,
                 uint64_t* spare) {
  const auto data = block.subspan(1, dataWordsOf(block[0]));
  const auto pointers = block.subspan(1 + data.size(), pointersOf(block[0]));
  const auto body = block.last(bodyWords(block));
  std::ranges::copy(body, spare);

  auto* dataOut = reinterpret_cast<uint64_t*>(element.getDataSection().begin());
  const size_t dataWords = element.getDataSection().size() / sizeof(uint64_t);
  std::copy_n(data.begin(), std::min(data.size(), dataWords), dataOut);
  uint64_t* pointersOut = dataOut + dataWords;
  const auto further = static_cast<uint32_t>(spare - pointersOut - std::ssize(pointers));
  for (size_t index = 0;
       index < std::min<size_t>(pointers.size(), element.getPointerSection().size()); ++index) {
    const uint64_t pointer = pointers[index];
    const uint32_t moved = static_cast<uint32_t>(pointer) + (further << 2);
    pointersOut[index] = pointer == 0 ? 0 : (pointer >> 32 << 32) | moved;
  }
  return body.size();
}

}  // namespace heddle
