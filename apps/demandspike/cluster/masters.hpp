#pragma once

#include "apps/demandspike/report/journal.hpp"

namespace demandspike {

// What a master needs to know of where it runs.
struct MasterSetup {
  heddle::Command child;  // Starts one of its workers, or of the containers that it asks for.
  std::string node;       // Its own. Empty outside a cluster, where no master can replace it.
  Journal journal;
};

// Sends HTTP load through workers.
std::shared_ptr<heddle::Master> loadMaster(Plan plan, MasterSetup setup);

// Loads Heddle itself, by asking for containers.
std::shared_ptr<heddle::Master> surgeMaster(Plan plan, MasterSetup setup);

// What each of the surge's containers runs. Returns its exit status.
int holdContainer(Time time);

}  // namespace demandspike
