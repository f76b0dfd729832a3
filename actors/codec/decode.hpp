#pragma once

#include <functional>

#include <capnp/any.h>
#include <capnp/schema.h>

#include "actors/model/owned.hpp"

namespace heddle {

// Checks one segment against `schema` and passes its root to `use`. Throws Error if it is
// malformed.
void decodeSegment(std::string_view bytes, capnp::StructSchema schema,
                   const std::function<void(capnp::AnyPointer::Reader)>& use);

// The way in for bytes from a peer or a disk. Cap'n Proto checks a pointer only when it is read;
// this reads them all, so that no actor meets a malformed one halfway through a decision.
template <class T>
Owned<T> decode(std::string_view bytes) {
  Owned<T> result;
  decodeSegment(bytes, capnp::Schema::from<T>(),
                [&](capnp::AnyPointer::Reader root) { result = Owned<T>(root.getAs<T>()); });
  return result;
}

}  // namespace heddle
