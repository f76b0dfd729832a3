#pragma once

#include "actors/scheduler/activation.hpp"
#include "actors/scheduler/placer.hpp"
#include "actors/scheduler/queue_tree.hpp"

namespace heddle::scheduler {

// The scheduler's decisions, apart from its messages. Tell it what has changed, then call
// `schedule`.
class Engine {
public:
  Engine(wire::Policy::Reader policy, uint32_t epoch, Listener& listener);

  // Keeps every container, application and ask.
  void reconfigure(wire::Policy::Reader policy);

  void offer(wire::OfferNode::Reader node);

  App* find(const AppId& id);
  App& admit(wire::AdmitAttempt::Reader attempt);
  void suspend(App& app);  // Keeps it from starting, so that it can be reasoned about.
  void move(App& app, const std::string& queue);
  void prioritise(App& app, int32_t priority);
  void remove(App& app);

  void ask(App& app, wire::Ask::Reader wanted);
  void avoid(App& app, const std::vector<std::string>& places);
  void clearAsks(App& app);

  void adopt(wire::Container::Reader container, Millis runFor);
  void free(const ContainerId& id);
  void prefetch(std::span<const ContainerId> aboutToBeFreed) const;

  void setTime(Millis now) { now_ = now; }
  void schedule();

  // What time alone brings about: backfill, rounds of preemption, and the end of a victim's grace.
  void tick();
  [[nodiscard]] bool needsTicks() const;

  // The parts of `schedule` and `tick`.
  void startApps();
  void preempt();
  void killOverdue();

  // Why this cannot be placed, as things stand.
  [[nodiscard]] Verdict obstacleTo(const App& app) const {
    return activation_.obstacleTo(app, policy().settings());
  }
  [[nodiscard]] Verdict obstacleTo(const Ask& ask) const { return placer_.obstacleTo(ask); }

  [[nodiscard]] Resources headroomOf(App& app);
  [[nodiscard]] const Policy& policy() const { return queues_->policy(); }
  [[nodiscard]] const QueueTree& queues() const { return *queues_; }
  [[nodiscard]] const std::deque<Partition>& partitions() const { return partitions_; }
  [[nodiscard]] const Axes& axes() const { return axes_; }
  [[nodiscard]] const Ledger& ledger() const { return ledger_; }
  [[nodiscard]] Ledger& ledger() { return ledger_; }
  [[nodiscard]] std::vector<App*> apps() const;
  // In no order.
  template <class Visit>
  void forEachApp(const Visit& visit) const {
    for (const auto& [number, app] : apps_) {
      visit(*app);
    }
  }
  [[nodiscard]] Millis now() const { return now_; }

private:
  Partition& partitionOf(std::string_view label);
  std::shared_ptr<const Request> requestFrom(wire::Ask::Reader wanted);
  Ask& askFor(App& app, wire::Ask::Reader wanted);
  void makeWayFor(const Ask& ask);
  bool withdraw(App& app);
  void rejoin(App& app, const std::string& queue, bool running);
  void forgetIfDone(App& app);

  Listener& listener_;
  Axes axes_;
  std::deque<Partition> partitions_;
  std::optional<QueueTree> queues_;
  Ledger ledger_;
  Placer placer_;
  Activation activation_;
  absl::flat_hash_map<uint32_t, std::unique_ptr<App>> apps_;
  Millis now_ = 0;
  Millis lastRound_ = 0;
};

}  // namespace heddle::scheduler
