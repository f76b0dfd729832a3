#pragma once

#include <memory>
#include <set>

#include "actors/core/actor.hpp"
#include "actors/manager/snapshot.hpp"
#include "runtime/store/database.hpp"

namespace heddle {

// Fences every earlier manager, then reads what a new one needs.
manager::Snapshot takeOver(Database& database);

// Serves the manager's journal, so that the manager's thread never waits for the disk.
class StoreActor : public Actor {
public:
  StoreActor(Context& context, std::shared_ptr<Database> database)
      : Actor(context), database_(std::move(database)) {}

protected:
  void receive(Address from, Received message) override;
  void afterSending() override;

private:
  std::shared_ptr<Database> database_;
  std::set<std::chrono::milliseconds> ticksAwaited_;  // By their delays.
};

}  // namespace heddle
