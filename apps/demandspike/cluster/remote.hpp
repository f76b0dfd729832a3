#pragma once

#include "apps/demandspike/report/reporter.hpp"

// A run on a cluster, from the submitter's side and from the master's.
namespace demandspike {

heddle::AppId submitRun(heddle::Client& client, const Plan& plan, const std::string& queue);

// Shows `reporter` the run's journal, from its start until the run is over. Throws Error if it
// ends with no report.
void followRun(heddle::Client& client, const heddle::AppId& app, Reporter& reporter);

// Submits and follows. Ctrl-C stops the run, and makes this return true.
bool runAttached(heddle::Client& client, const Plan& plan, const std::string& queue,
                 Reporter& reporter);

// In the application's first container. Its journal is its output. Returns its exit status.
int runMaster(heddle::Terminal& terminal, const Path& planFile);

}  // namespace demandspike
