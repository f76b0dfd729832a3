#pragma once

#include "tests/fault/run.hpp"

namespace heddle::explorer {

// One from any of the families in the run's plan: at once, or as some kind of message next arrives.
void injectAnyFault(Run& run);

// One for each file in this folder.
void injectProcessFault(Run& run);
void injectNetworkFault(Run& run);
void injectStoreFault(Run& run);
void injectNodeFault(Run& run);
void injectClockFault(Run& run);

// Stops the manager, and starts it on its store as `heddle admin restore` would leave that.
void restoreFromBackup(Run& run);

// Ends their health problems, which Cluster::mend leaves.
void haveANodeLeave(Run& run);
void cureNodes(Run& run);

// The next node to kill what the manager has given up may lose the manager meanwhile.
void mayInterruptClearing(Run& run);

// Mostly brief, and sometimes long enough for timeouts to pass.
Duration outage(Run& run);

void killForAWhile(Run& run, const std::string& process);
void makeIll(Run& run, const std::string& node);

}  // namespace heddle::explorer
