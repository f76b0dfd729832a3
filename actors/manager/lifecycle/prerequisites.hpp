#pragma once

#include <cstdint>
#include <string>

#include "actors/manager/state/apps/app_table.hpp"

// What an application waits for before it asks for anything: other applications, and a time.
namespace heddle::manager {

// Of a submission. Throws Error if it could never start.
Prerequisites prerequisitesOf(wire::AppSpec::Reader spec, const AppTable& apps, const Clock& clock);

// The outcome of an application that can never start, since `awaited` has ended in this state.
// Empty if it still can.
Outcome outcomeIfRuledOut(wire::AppSpec::Reader spec, uint32_t awaited, AppState state);

// "after application 3 (--after)", to follow "it runs". At least one must be unmet.
std::string describeUnmet(const Prerequisites& unmet, wire::AppSpec::Reader spec,
                          const Clock& clock);

}  // namespace heddle::manager
