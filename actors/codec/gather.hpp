#pragma once

#include <capnp/any.h>

#include "actors/model/owned.hpp"

namespace heddle {

// The size of all that the struct at the root of a block points at.
size_t bodyWords(std::span<const uint64_t> block);

// Copies the struct at the root of `block` to `element`, and all that it points at to `spare`,
// which is later in the same segment. Returns how many words of that it used.
size_t copyBlock(std::span<const uint64_t> block, capnp::AnyStruct::Builder element,
                 uint64_t* spare);

// A struct with a list of `parts`. `fill` makes that list, and may use `extraWords` for more.
// Pointers are relative, so each part moves as one block. The library's copy, which walks it, takes
// seven times as long, and a container passes through about a dozen of these.
template <class T, class Part, class Fill>
Owned<T> gather(const std::vector<Owned<Part>>& parts, size_t extraWords, const Fill& fill) {
  constexpr size_t kElementWords = capnp::sizeInWords<Part>();
  size_t words = extraWords;
  for (const Owned<Part>& part : parts) {
    words += kElementWords + bodyWords(part.words());
  }
  return Owned<T>::layOut(words, [&](uint64_t* block) {
    capnp::FlatMessageBuilder builder(kj::arrayPtr(reinterpret_cast<capnp::word*>(block), words));
    auto list = fill(builder.initRoot<T>());
    size_t used = builder.getSegmentsForOutput()[0].size();
    for (unsigned index = 0; index < parts.size(); ++index) {
      used += copyBlock(parts[index].words(), list[index], block + used);
    }
    return used;
  });
}

}  // namespace heddle
