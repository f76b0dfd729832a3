#pragma once

#include <string_view>

#include "actors/model/error.hpp"
#include "actors/model/text.hpp"
#include "schema/model.capnp.h"

namespace heddle {

// Throws Error unless a node in this state surely runs nothing, and takes no work.
inline void requireRemovable(std::string_view node, wire::NodeState state) {
  using wire::NodeState;
  if (state == NodeState::SUSPECT) {
    throw Error(
        "{} is suspect, and may still run containers; wait until it is lost, or give them up with "
        "--force",
        node);
  }
  if (state != NodeState::LOST && state != NodeState::STOPPED && state != NodeState::DRAINED) {
    throw Error(
        "{0} is {1}; run 'heddle admin drain {0} --wait' first, or stop its containers with "
        "--force",
        node, nameOf(state));
  }
}

}  // namespace heddle
