#pragma once

#include "actors/model/public/command.hpp"
#include "schema/model.capnp.h"

namespace heddle {

template <>
Command Command::from<wire::Command>(wire::Command::Reader command);
template <>
void Command::write<wire::Command>(wire::Command::Builder out) const;

}  // namespace heddle
