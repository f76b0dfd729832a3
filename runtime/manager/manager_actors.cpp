#include "runtime/manager/manager_actors.hpp"

#include "actors/manager/manager.hpp"
#include "actors/scheduler/scheduler.hpp"

namespace heddle {

std::vector<Member> managerActors(const std::shared_ptr<Database>& database,
                                  const std::shared_ptr<const manager::Snapshot>& snapshot,
                                  const manager::Settings& settings) {
  return {
      {Address::kMain, "manager",
       [snapshot, settings](Context& context) {
         return std::make_unique<manager::Manager>(context, settings, *snapshot);
       }},
      {Address::kScheduler, "scheduler",
       [epoch = snapshot->epoch,
        config = manager::configInForce(settings, *snapshot)](Context& context) {
         return std::make_unique<scheduler::Scheduler>(context, epoch, config->getPolicy());
       }},
      {Address::kStore, "store",
       [database](Context& context) { return std::make_unique<StoreActor>(context, database); }},
  };
}

std::shared_ptr<MailboxGauges> managerGauges() {
  auto gauges = std::make_shared<MailboxGauges>();
  for (const char* name : {"manager", "scheduler", "store", "batch"}) {
    gauges->try_emplace(name);
  }
  return gauges;
}

}  // namespace heddle
