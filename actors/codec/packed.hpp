#pragma once

#include <memory>
#include <span>

#include <absl/functional/function_ref.h>

#include "actors/model/owned.hpp"

namespace heddle {

// One segment in Cap'n Proto's packed encoding, which leaves out zero bytes.
class PackedSegment {
public:
  PackedSegment() = default;
  explicit PackedSegment(std::span<const uint64_t> words);

  explicit operator bool() const { return bytes_ != nullptr; }
  void unpack(absl::FunctionRef<void(kj::ArrayPtr<const capnp::word>)> use) const;

private:
  std::unique_ptr<kj::byte[]> bytes_;  // Their number comes first, so a row holds only a pointer.
};

// A struct in a third of the memory, for tables that have a row for each running container.
template <class T>
class Packed {
public:
  Packed() = default;
  explicit Packed(const Owned<T>& source) : segment_(source.words()) {}

  explicit operator bool() const { return static_cast<bool>(segment_); }

  [[nodiscard]] Owned<T> unpacked() const {
    Owned<T> result;
    if (segment_) {
      segment_.unpack([&](auto words) { result = Owned<T>::copyOfSegment(words); });
    }
    return result;
  }

private:
  PackedSegment segment_;
};

}  // namespace heddle
