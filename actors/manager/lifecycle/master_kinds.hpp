#pragma once

#include <vector>

#include "actors/manager/outbox.hpp"
#include "actors/manager/state/apps/app.hpp"
#include "actors/policy/routing.hpp"

namespace heddle::manager {

// How the three kinds of master differ. The rest of the manager asks here, and names no kind.
struct MasterTraits {
  // It is an actor that the manager spawns. It can crash, but never falls silent or reconnects.
  bool isBuiltIn = false;
  // The manager asks for its container and launches it. Its attempt ends with that container.
  bool runsInContainer = false;
  // When an attempt ends early, the manager can start another.
  bool isRestarted = false;
  // It has the manager store its tasks. Those give the application's start, progress and outcome.
  bool runsTasks = false;
  // Its asks need no check: they were admitted with the submission, and no reload takes that back.
  bool asksAreAdmitted = false;
  // It sends large commands as patches, so the manager need not try to.
  bool makesPatches = false;
  // Its containers get credentials, with which they can reach it as workers.
  bool hasWorkers = false;
  // It is told of nodes and of its headroom.
  bool seesCluster = false;
};

constexpr MasterTraits traitsOf(MasterKind kind) {
  switch (kind) {
    case MasterKind::BATCH:
      return {.isBuiltIn = true,
              .isRestarted = true,
              .runsTasks = true,
              .asksAreAdmitted = true,
              .makesPatches = true};
    case MasterKind::MANAGED:
      return {
          .runsInContainer = true, .isRestarted = true, .hasWorkers = true, .seesCluster = true};
    case MasterKind::UNMANAGED: break;
  }
  return {.hasWorkers = true, .seesCluster = true};
}

// Whether this peer is the master of the application's latest attempt. A node that speaks for a
// master gives its container as `named`.
bool isMasterOf(const App& app, Address from, Who who, const ContainerId& named);

// Whether the master of the latest attempt goes by this id in its passes. An unmanaged one has no
// container, and so takes the number zero.
bool isIdOfMaster(const App& app, const ContainerId& id);

// Whether its master is built in, and would so far do nothing but state the first asks.
bool mayDeferMaster(const App& app);

// Starts the master of an application whose master is built in.
Address spawnMaster(Outbox& outbox, const App& app);

// How the application ends, given what its master said as it finished.
Outcome verdictOf(const App& app, wire::Outcome::Reader reported);

// What the scheduler needs to know of an attempt.
void describeAttempt(wire::AppSpec::Reader spec, const std::string& user,
                     wire::AdmitAttempt::Builder out);

// The asks with which a submission would begin, so far as the manager can know them.
std::vector<Owned<wire::Ask>> firstAsks(wire::AppSpec::Reader spec);

}  // namespace heddle::manager
