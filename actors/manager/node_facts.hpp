#pragma once

#include <vector>

#include "actors/manager/state/node_table.hpp"
#include "actors/policy/admission.hpp"

// The nodes, as admission sees them. Neither list outlasts a change to the table.
namespace heddle::manager {

// One entry for each node, by name.
std::vector<NodeFacts> factsOf(const NodeTable& nodes);

// One for each node that `places` name, and one for each kind of the others that are present.
std::vector<NodeFacts> briefFactsOf(const NodeTable& nodes, wire::Constraints::Reader places = {});

}  // namespace heddle::manager
