#pragma once

#include "apps/demandspike/report/journal.hpp"

namespace demandspike {

// Where a master finds itself.
struct Post {
  heddle::Command child;  // Starts one of its workers, or of the containers that it asks for.
  std::string node;       // Empty outside a cluster, where it can have no successor.
  Journal journal;
};

// Sends HTTP load through workers.
std::shared_ptr<heddle::Master> loadMaster(Plan plan, Post post);

// Loads Heddle itself, by asking for containers.
std::shared_ptr<heddle::Master> surgeMaster(Plan plan, Post post);

// What each of the surge's containers runs. Returns its exit status.
int holdContainer(Time time);

}  // namespace demandspike
