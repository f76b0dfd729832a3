#pragma once

#include "apps/demandspike/basics.hpp"

namespace demandspike {

// Answers on loopback until it is interrupted, then prints how many requests came.
int runSink(heddle::Terminal& terminal, uint16_t port);

}  // namespace demandspike
