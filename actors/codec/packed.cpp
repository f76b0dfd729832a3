#include "actors/codec/packed.hpp"

#include <array>
#include <cstring>

#include <absl/container/fixed_array.h>
#include <capnp/serialize-packed.h>

namespace heddle {

PackedSegment::PackedSegment(std::span<const uint64_t> words) {
  if (words.empty()) {
    return;
  }
  constexpr size_t kMostBytesPerWord = 10;  // A tag, the word, and the length of a run.
  absl::FixedArray<kj::byte, 1024> scratch(kMostBytesPerWord * (words.size() + 1));
  kj::ArrayOutputStream output(kj::arrayPtr(scratch.data(), scratch.size()));
  const auto segment =
      kj::arrayPtr(reinterpret_cast<const capnp::word*>(words.data()), words.size());
  capnp::writePackedMessage(output, kj::arrayPtr(&segment, 1));
  const uint32_t size = output.getArray().size();
  bytes_ = std::make_unique_for_overwrite<kj::byte[]>(sizeof(size) + size);
  std::memcpy(bytes_.get(), &size, sizeof(size));
  std::memcpy(bytes_.get() + sizeof(size), scratch.data(), size);
}

void PackedSegment::unpack(absl::FunctionRef<void(kj::ArrayPtr<const capnp::word>)> use) const {
  uint32_t size = 0;
  std::memcpy(&size, bytes_.get(), sizeof(size));
  kj::ArrayInputStream input(kj::arrayPtr(bytes_.get() + sizeof(size), size));
  std::array<capnp::word, 128> scratch;  // The reader allocates for a larger one.
  capnp::PackedMessageReader reader(input, {}, kj::arrayPtr(scratch.data(), scratch.size()));
  use(reader.getSegment(0));
}

}  // namespace heddle
