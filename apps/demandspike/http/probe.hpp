#pragma once

#include "apps/demandspike/http/socket.hpp"

namespace demandspike {

// Where a plan's servers are, as seen from this machine.
struct Probe {
  // In the order of the plan's origins. Empty if a name is unknown.
  std::vector<Endpoint> endpoints;
  std::string problem;  // Why one of them takes no connection, if so.

  // Looks each up, and picks the first of its addresses that takes a connection. Sends no request.
  explicit Probe(const Plan& plan);
};

}  // namespace demandspike
