#pragma once

#include <span>
#include <string>
#include <vector>

#include "actors/model/message.hpp"

namespace heddle::blocks {

struct Edit {
  enum class Kind : uint8_t { kEraseRange, kErase, kPut };

  Kind kind;
  std::string_view key;
  std::string until{};            // Of a range, which does not include it.
  wire::Record::Reader record{};  // Of a put.
};

// What `changes` come to, in the order of their keys. No key occurs twice, no two ranges overlap,
// and a put within a range comes after it. They point into `changes`.
std::vector<Edit> netEdits(capnp::List<wire::Change>::Reader changes);

}  // namespace heddle::blocks
