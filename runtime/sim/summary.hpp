#pragma once

#include "actors/model/message.hpp"

namespace heddle::sim {

// A message on one line, for a trace: ids and sizes as people write them, and no empty fields.
std::string summarise(Received message);

}  // namespace heddle::sim
