#pragma once

#include <string>
#include <vector>

#include "actors/scheduler/placement/ledger.hpp"

// Changes to what an application asks for, and what follows from them for its holds.
namespace heddle::scheduler {

// Sets how many containers the ask wants on one node, in one rack or in all, and drops the holds
// that no longer suit it. It may delete the ask.
void updateAsk(Ask& ask, wire::Ask::Reader wanted, Ledger& ledger, Millis now);

// Drops the reservations in the application's leaf that belong to asks of lower priority than its
// own. A reservation may hold up only work that comes after it.
void dropReservationsBehind(const App& app, Ledger& ledger);

void setAvoided(App& app, const std::vector<std::string>& locations, Ledger& ledger);
void removeAsks(App& app, Ledger& ledger);

// For when its `localityWaitSince`, or the places that it names, may have changed.
void noteLocalityWait(const Ask& ask);

// Has the ask start or stop waiting, and may delete it if it wants nothing more.
void updateOrDelete(Ask& ask);

}  // namespace heddle::scheduler
