#pragma once

#include "apps/demandspike/plan.hpp"
#include "runtime/client/sdk.hpp"

// The processes of a run. Each returns its exit status.
namespace demandspike {

inline const heddle::Resources kMasterSize{100, 128};
inline const heddle::Resources kWorkerSize{1000, 128};

int runMaster(heddle::Terminal& terminal, const Plan& plan);
int runWorker(const Plan& plan, uint32_t index);
int runSink(heddle::Terminal& terminal, uint16_t port);

}  // namespace demandspike
