#pragma once

#include "actors/model/owned.hpp"
#include "schema/model.capnp.h"

namespace heddle {

// The asks for `count` containers of a submission's size and constraints. The total comes last.
std::vector<Owned<wire::Ask>> asksFor(wire::AppSpec::Reader spec, uint32_t count);

}  // namespace heddle
