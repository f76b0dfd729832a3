#pragma once

#include "actors/core/actor.hpp"
#include "actors/model/durations.hpp"
#include "actors/scheduler/explain/dry_run.hpp"
#include "actors/scheduler/explain/reports.hpp"

namespace heddle::scheduler {

// The single writer of capacity. It places work whenever asks or free space change, and a
// container stays charged until the manager frees it.
class Scheduler : public Actor, private Listener {
public:
  Scheduler(Context& context, uint32_t epoch, wire::Policy::Reader policy);

  [[nodiscard]] const Engine& engine() const { return engine_; }

private:
  void receive(Address from, Received message) override;
  void removeNode(const std::string& name);
  void ask(App& app, wire::Ask::Reader wanted);
  void setTimeLimit(App& app, uint64_t timeLimitMs);
  void makeRoom(wire::MakeRoom::Reader request);
  void restorePastUse(capnp::List<wire::PastUse>::Reader stored);
  void reportPastUse();
  void beforeSending() override;
  void answer(Received question);
  void readClock();
  void prepare(wire::Batch::Reader batch) override;
  void free(const ContainerId& id);

  [[nodiscard]] bool acceptsPlacements() const override { return placed_ < allowed_; }
  [[nodiscard]] bool isOnlyBusy() const override { return allowed_ > 0; }
  void onPlaced(const Placement& placement) override;
  void onGrown(const Allocation& container, uint64_t ticket) override;
  void onWarned(const Allocation& victim, Millis grace, const AppId& claimant) override;
  void onSpared(const Allocation& container) override;
  void onPreempted(const Allocation& victim) override;
  void onDisplaced(const Allocation& container, const Entry& entry) override;

  Durations grants_;
  PreemptionCounts preempted_;
  Engine engine_;
  std::vector<Message> questions_;  // Answered once all that came before them has been placed.
  DryRunQueue dryRuns_;
  std::vector<ContainerId> toFree_;  // By the batch that is being received.
  size_t freed_ = 0;                 // How many of `toFree_` have been freed.
  uint64_t placed_ = 0;
  uint64_t allowed_ = UINT64_MAX;  // How far the manager lets `placed_` rise.
  uint64_t lastReading_;           // Of the context's clock.
  bool clockRead_ = false;         // The clock is read once for each batch.
  bool tickRequested_ = false;
  bool tickDue_ = false;
};

}  // namespace heddle::scheduler
