#include "actors/scheduler/engine.hpp"

#include <absl/hash/hash.h>

#include "actors/policy/time_bounds.hpp"
#include "actors/scheduler/placement/asks.hpp"
#include "actors/scheduler/queues/accounting.hpp"
#include "actors/scheduler/queues/blocking.hpp"
#include "actors/scheduler/queues/ranking.hpp"
#include "actors/scheduler/state/prefetch_rows.hpp"

namespace heddle::scheduler {

Engine::Engine(wire::Policy::Reader policy, uint32_t epoch, Listener& listener)
    : listener_(listener), epoch_(epoch), placer_(ledger_, listener, epoch) {
  reconfigure(policy);
  partitionOf("");
}

void Engine::reconfigure(wire::Policy::Reader policy) {
  std::vector<std::tuple<App*, std::string, bool>> detached;
  for (App* app : apps()) {
    const std::string path = app->queue->path;
    detached.emplace_back(app, path, leaveQueue(*app));
  }
  queues_.emplace(policy, partitions_, axes_, pastUse_);
  endSteadyDemand();
  ledger_.setCoresScheduled(!policy.getMemoryOnly());
  for (const auto& [app, path, wasRunning] : detached) {
    joinQueue(*app, path, wasRunning);
  }
}

// After a change to nodes or queues, no container is protected from preemption by steady demand.
void Engine::endSteadyDemand() {
  noteChange();
  for (Partition& partition : partitions_) {
    partition.steadySince = kNever;
  }
}

App* Engine::find(const AppId& id) {
  const auto found = apps_.find(id.number);
  return found != apps_.end() && found->second->id == id && !found->second->removed
             ? found->second.get()
             : nullptr;
}

std::vector<App*> Engine::apps() const {
  std::vector<App*> all;
  all.reserve(apps_.size());
  for (const auto& [number, app] : apps_) {
    all.push_back(app.get());
  }
  std::ranges::sort(all, {}, [](const App* app) { return app->id.number; });
  return all;
}

App& Engine::admit(wire::AdmitAttempt::Reader attempt) {
  auto& entry = apps_[attempt.getApp().getNumber()];
  bool started = attempt.getStarted();
  if (entry) {
    clearAsks(*entry);
    started |= leaveQueue(*entry);
  } else {
    entry = std::make_unique<App>();
  }
  App& app = *entry;
  app.id = AppId::from(attempt.getApp());
  app.attempt = attempt.getAttempt();
  app.user = str(attempt.getUser());
  app.priority = attempt.getPriority();
  app.passesUsers = attempt.getPassesUsers();
  app.extraGraceMs = static_cast<Millis>(extraGraceMs(attempt.getGraceMs()));
  app.workerLabel =
      attempt.hasWorkerLabel() ? std::optional(str(attempt.getWorkerLabel())) : std::nullopt;
  app.containersGranted = 0;
  app.removed = false;
  app.avoided.clear();
  app.masterNeed = axes_.toVector(Resources::from(attempt.getMaster().getSize()));
  app.masterPartition =
      attempt.hasMaster() ? &partitionOf(view(attempt.getMaster().getLabel())) : nullptr;
  joinQueue(app, str(attempt.getQueue()), started);
  return app;
}

// Takes an application out of its queue, with all that it uses. True if it was running.
bool Engine::leaveQueue(App& app) {
  for (const auto& [key, ask] : app.asks) {
    ledger_.dropHolds(*ask);
  }
  const bool wasRunning = app.running;
  activation_.remove(app);
  for (const Allocation* allocation : app.allocations) {
    if (allocation->isVictim()) {
      Ledger::chargeAsVictim(*allocation, -1);
    }
  }
  caps_.detach(app);
  queues_->detach(app);
  return wasRunning;
}

void Engine::joinQueue(App& app, const std::string& queue, bool running) {
  noteChange();
  queues_->attach(app, queues_->leaf(queue));
  caps_.attach(app, policy().settings(), axes_);
  for (const Allocation* allocation : app.allocations) {
    if (allocation->isVictim()) {
      Ledger::chargeAsVictim(*allocation, 1);
    }
  }
  app.masterShare =
      app.masterPartition == nullptr ? nullptr : &queues_->shareOf(app, *app.masterPartition);
  if (!app.removed) {
    activation_.add(app, running);
  }
}

void Engine::move(App& app, const std::string& queue) {
  const bool wasRunning = leaveQueue(app);
  joinQueue(app, queue, wasRunning);
  endSteadyDemand();
  // Its victims were chosen because of its old queue. The next round chooses again.
  for (Allocation* allocation : app.allocations) {
    ledger_.reprieve(*allocation);
    calendar_.onContainerChanged(*allocation->node);
  }
  // Hosts and racks that the calendar kept from its old queue may be open to the new one.
  for (const auto& [key, ask] : app.asks) {
    retryLocations(*ask);
  }
}

void Engine::prioritise(App& app, int32_t priority, bool passesUsers) {
  const std::string queue = app.queue->path;
  const bool wasRunning = leaveQueue(app);
  app.priority = priority;
  app.passesUsers = passesUsers;
  joinQueue(app, queue, wasRunning);
  dropReservationsBehind(app, ledger_);
}

void Engine::remove(App& app) {
  noteChange();
  clearAsks(app);
  activation_.remove(app);
  app.removed = true;
  forgetIfDone(app);
}

void Engine::forgetIfDone(App& app) {
  if (app.removed && app.allocations.empty()) {
    caps_.detach(app);
    queues_->detach(app);
    apps_.erase(uint32_t{app.id.number});
  }
}

// Most applications ask for what others do, so a recent request that is just the same is shared.
std::shared_ptr<const Request> Engine::makeRequest(Needs needs, AskKey key, bool forMaster) {
  const Vector need = axes_.toVector(needs.size);
  auto& recent = recentRequests_.at(
      absl::HashOf(need[kCoresAxis], need[kMemoryAxis], needs.timeLimitMs, key.requestId) %
      recentRequests_.size());
  if (!recent || !(needs == *recent) || !(recent->need == need) || recent->key != key ||
      recent->forMaster != forMaster) {
    Gpus gpus = needs.size.named.empty() ? Gpus() : Gpus::in(needs.size);
    recent = std::make_shared<Request>(
        Request{std::move(needs), need, key, forMaster, std::nullopt, std::move(gpus)});
  }
  return recent;
}

Ask& Engine::askFor(App& app, wire::Ask::Reader wanted) {
  const AskKey key{wanted.getPriority(), wanted.getRequestId()};
  auto& entry = app.asks[key];
  const bool isNew = !entry;
  if (isNew) {
    entry = std::make_shared<Ask>();
  }
  Ask& ask = *entry;
  if (!isNew && !wanted.getLocation().isAny()) {
    return ask;  // Only the total can change what its containers need.
  }
  Needs needs = Needs::from(wanted);
  if (!isNew) {
    if (needs == *ask.request && wanted.getForMaster() == ask.request->forMaster) {
      return ask;
    }
    ledger_.dropHolds(ask);
    app.askEntries -= std::exchange(ask.count, 0) > 0 ? 1 : 0;
    updateWaiting(ask);
    retryLocations(ask);
  }
  ask.request = makeRequest(std::move(needs), key, wanted.getForMaster());
  ask.owner = &queues_->shareOf(app, partitionOf(ask.request->label));
  return ask;
}

void Engine::ask(App& app, wire::Ask::Reader wanted) {
  updateAsk(askFor(app, wanted), wanted, ledger_, now_);
}

void Engine::avoid(App& app, const std::vector<std::string>& locations) {
  noteChange();
  setAvoided(app, locations, ledger_);
}

void Engine::clearAsks(App& app) {
  removeAsks(app, ledger_);
}

void Engine::adopt(wire::Container::Reader container, Millis runFor) {
  const ContainerId id = ContainerId::of(container);
  Node* node = ledger_.findNode(view(container.getNode()));
  if (node == nullptr) {
    return;
  }
  if (Allocation* known = ledger_.find(id)) {
    ledger_.moveToGpus(*known, container.getGpuMask());
    return;
  }
  auto& app = apps_[id.app.number];
  if (!app) {  // The application has ended, and its containers are about to be stopped.
    app = std::make_unique<App>();
    app->id = id.app;
    app->user = str(container.getUser());
    app->removed = true;
    joinQueue(*app, "", false);
  }
  const auto request =
      makeRequest(Needs::from(container), {container.getPriority(), container.getRequestId()},
                  container.getHoldsMaster());
  Partition& home = container.getBorrowed() ? partitions_.front() : *node->partition;
  Allocation& allocation = ledger_.allocate(id, *node, queues_->shareOf(*app, home), request,
                                            &home != node->partition, container.getGpuMask());
  allocation.startedAt = now_ - runFor;
  allocation.endsBy = app->endOfRun(allocation.startedAt, request->timeLimitMs);
  calendar_.onContainerChanged(*node);
}

void Engine::free(const ContainerId& id) {
  if (Allocation* allocation = ledger_.find(id)) {
    App& app = *allocation->owner->app;
    if (!growths_.empty()) {
      withdrawGrowth(*allocation);
    }
    ledger_.free(*allocation);
    forgetIfDone(app);
  }
}

void Engine::prefetch(std::span<const ContainerId> aboutToBeFreed) const {
  for (const ContainerId& id : aboutToBeFreed) {
    prefetchKey(apps_, id.app.number);  // Most will ask for another container.
  }
  prefetchAround(ledger_.allocations().prefetch(aboutToBeFreed));
}

void Engine::updateShares() {
  if (queues_->update()) {
    caps_.resolve(axes_);
    activation_.markForRecheckIfFew();
  }
}

void Engine::startApps() {
  updateShares();
  for (const App* app : activation_.run(policy().settings())) {
    dropReservationsBehind(*app, ledger_);
  }
}

void Engine::schedule() {
  if (!removedNodes_.empty()) {
    eraseRemovedNodes();
  }
  if (calendar_.isReviewDue()) {
    calendar_.review(apps());
  }
  calendar_.clearNodes(listener_);
  startApps();
  pastUse_.refreshRanks();
  placer_.run(partitions_, policy().settings(), now_);
  announceSpared();
}

void Engine::announceSpared() {
  for (const ContainerId& id : ledger_.takeReprieved()) {
    if (const Allocation* spared = ledger_.find(id); spared != nullptr && !spared->isVictim()) {
      listener_.onSpared(*spared);
    }
  }
}

Resources Engine::headroomOf(App& app) {
  const std::string label = app.workerLabel.value_or(str(app.queue->settings->getDefaultLabel()));
  const AppShare& share = queues_->shareOf(app, partitionOf(label));
  startApps();
  return axes_.toResources(roomWithinCap(app, headroom(*share.user)));
}

}  // namespace heddle::scheduler
