#pragma once

#include <memory>
#include <span>

#include <capnp/any.h>

#include "actors/model/owned.hpp"

namespace heddle {

// One segment without its zero bytes. It is never stored or sent, so it does without the streams
// and checks of Cap'n Proto's own packing, which cost several times as much as the work.
class PackedSegment {
public:
  PackedSegment() = default;
  explicit PackedSegment(std::span<const uint64_t> words);
  static PackedSegment of(capnp::AnyStruct::Reader source);

  explicit operator bool() const { return bytes_ != nullptr; }
  [[nodiscard]] size_t words() const;
  // Returns `words()`.
  size_t unpackTo(uint64_t* block) const;

private:
  // The number of words, so that a row holds only a pointer. Then for each word, a mask of its
  // bytes that are not zero, and those bytes.
  std::unique_ptr<uint8_t[]> bytes_;
};

// A struct in a third of the memory, for tables that have a row for each running container.
template <class T>
class Packed {
public:
  Packed() = default;
  explicit Packed(const Owned<T>& source) : segment_(source.words()) {}
  explicit Packed(typename T::Reader source) : segment_(PackedSegment::of(source)) {}

  explicit operator bool() const { return static_cast<bool>(segment_); }

  [[nodiscard]] Owned<T> unpacked() const {
    if (!segment_) {
      return {};
    }
    return Owned<T>::layOut(segment_.words(),
                            [this](uint64_t* block) { return segment_.unpackTo(block); });
  }

private:
  PackedSegment segment_;
};

}  // namespace heddle
