#pragma once

#include "actors/manager/settings.hpp"
#include "runtime/host/host.hpp"
#include "runtime/manager/store_actor.hpp"

namespace heddle {

// The manager's set of actors, for one epoch: the manager, the scheduler and the store.
std::vector<Member> managerActors(const std::shared_ptr<Database>& database,
                                  const std::shared_ptr<const manager::Snapshot>& snapshot,
                                  const manager::Settings& settings);

std::shared_ptr<MailboxGauges> managerGauges();

}  // namespace heddle
