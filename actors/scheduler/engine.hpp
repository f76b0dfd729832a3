#pragma once

#include <array>
#include <memory>
#include <set>
#include <string>

#include "actors/scheduler/placement/calendar/calendar.hpp"
#include "actors/scheduler/placement/placer.hpp"
#include "actors/scheduler/queues/activation.hpp"
#include "actors/scheduler/queues/caps.hpp"
#include "actors/scheduler/queues/queue_tree.hpp"

namespace heddle::scheduler {

struct RoundContext;

// The scheduler's decisions, apart from its messages. Tell it what has changed, then call
// `schedule`.
class Engine {
public:
  Engine(wire::Policy::Reader policy, uint32_t epoch, Listener& listener);

  // A copy that takes the same decisions, as long as its time stands still. Making it takes time in
  // proportion to all that the original holds.
  Engine(const Engine& original, Listener& listener);

  // Keeps every container, application and ask.
  void reconfigure(wire::Policy::Reader policy);

  void offer(wire::OfferNode::Reader node);
  // The node must be lost or stopped. It is deleted at the first `schedule` that finds it empty,
  // unless it has been offered again by then. Asks then cease to name it.
  void removeNode(const std::string& name);

  App* find(const AppId& id);
  App& admit(wire::AdmitAttempt::Reader attempt);
  void move(App& app, const std::string& queue);
  void prioritise(App& app, int32_t priority, bool passesUsers);
  void remove(App& app);

  void ask(App& app, wire::Ask::Reader wanted);
  void avoid(App& app, const std::vector<std::string>& locations);
  void clearAsks(App& app);

  void adopt(wire::Container::Reader container, Millis runFor);
  void free(const ContainerId& id);
  // Charges the container for just this size, and withdraws any growth of it that waits.
  void setSize(const ContainerId& id, const Resources& size);
  // Asks for whatever it lacks of `wanted`. Call `setSize` first. The listener hears when it has
  // it.
  void grow(const ContainerId& id, const Resources& wanted, uint64_t ticket);
  void prefetch(std::span<const ContainerId> aboutToBeFreed) const;

  void setTime(Millis now) {
    now_ = now;
    pastUse_.setTime(now);
    calendar_.setTime(now);
  }
  void schedule();

  // Does what depends on time: backfill, rounds of preemption, moving reservations, lending
  // idle nodes, and killing overdue victims.
  enum class Round : uint8_t { kWhenDue, kNow };
  void tick(Round round = Round::kWhenDue);
  [[nodiscard]] bool needsTicks() const;
  // Whether a whole tick has changed nothing, and neither has any event or deadline since. A tick
  // then only reviews reservations and kills victims.
  [[nodiscard]] bool isSettled() const;
  // For a change that was made to the tables directly.
  void noteChange() { ++changes_; }
  // How many rows it has read in choosing what to do. It follows the cost.
  [[nodiscard]] uint64_t steps() const;

  // The parts of `schedule` and `tick`.
  void startApps();
  void preempt();
  void killOverdue();
  void announceSpared();

  // What keeps the application from starting, or the ask from being placed.
  [[nodiscard]] Obstacle obstacleTo(const App& app) const {
    return activation_.obstacleTo(app, policy().settings());
  }
  [[nodiscard]] Obstacle obstacleTo(const Ask& ask) const { return placer_.obstacleTo(ask); }

  [[nodiscard]] Resources headroomOf(App& app);
  [[nodiscard]] const Policy& policy() const { return queues_->policy(); }
  [[nodiscard]] const QueueTree& queues() const { return *queues_; }
  [[nodiscard]] const std::deque<Partition>& partitions() const { return partitions_; }
  // It has a label, but no nodes and no application's share, so another label may take it over.
  [[nodiscard]] bool isVacant(const Partition& partition) const;
  [[nodiscard]] const UserCaps& caps() const { return caps_; }
  [[nodiscard]] const Axes& axes() const { return axes_; }
  [[nodiscard]] const Ledger& ledger() const { return ledger_; }
  [[nodiscard]] Ledger& ledger() { return ledger_; }
  [[nodiscard]] const PastUseTable& pastUse() const { return pastUse_; }
  [[nodiscard]] PastUseTable& pastUse() { return pastUse_; }
  [[nodiscard]] const Calendar& calendar() const { return calendar_; }
  [[nodiscard]] Calendar& calendar() { return calendar_; }
  [[nodiscard]] std::vector<App*> apps() const;
  // Visits them in no order, while `apps` sorts them by number.
  template <class Visit>
  void forEachApp(const Visit& visit) const {
    for (const auto& [number, app] : apps_) {
      visit(*app);
    }
  }
  [[nodiscard]] uint32_t epoch() const { return epoch_; }
  [[nodiscard]] Millis now() const { return now_; }

private:
  friend class EngineCopier;

  // In engine_nodes.cpp.
  Partition& partitionOf(std::string_view label);
  Partition& addPartition(std::string_view label);
  void eraseRemovedNodes();
  void findAxesFor(const Resources& capacity);
  void releaseUnusedAxes(const Resources& arriving);
  void remakeRequests(App& app);

  // In engine_ticks.cpp.
  void tickInFull(bool roundIsDue);
  void moveStuckReservations();
  void recall(const RoundContext& context);
  [[nodiscard]] uint64_t changes() const;  // Rises with anything that could give a tick work.

  // In engine_resizing.cpp.
  void withdrawGrowth(const Allocation& allocation);

  std::shared_ptr<const Request> makeRequest(Needs needs, AskKey key, bool forMaster);
  Ask& askFor(App& app, wire::Ask::Reader wanted);
  bool leaveQueue(App& app);
  void joinQueue(App& app, const std::string& queue, bool running);
  void forgetIfDone(App& app);
  void endSteadyDemand();
  void updateShares();

  // EngineCopier must copy or rebuild each of these.
  Listener& listener_;
  uint32_t epoch_;
  Axes axes_;
  std::deque<Partition> partitions_;
  PastUseTable pastUse_;
  std::optional<QueueTree> queues_;
  Ledger ledger_;
  Calendar calendar_{partitions_, axes_, ledger_};
  Placer placer_;
  Activation activation_;
  UserCaps caps_;
  std::set<std::string> removedNodes_;  // They are still in the ledger.
  absl::flat_hash_map<uint32_t, std::unique_ptr<App>> apps_;
  // The ticket of each container's latest growth, whose ask may since have been served or cleared.
  absl::flat_hash_map<ContainerId, uint64_t> growths_;
  std::array<std::shared_ptr<const Request>, 256> recentRequests_;  // A cache, by a hash.
  Millis now_ = 0;
  Millis lastRound_ = 0;
  Millis nextRecall_ = 0;   // No round that takes loans back begins before this.
  uint64_t changes_ = 0;    // Those that no partition counts.
  uint64_t settledAt_ = 0;  // A value of `changes()`.
  Millis settledUntil_ = INT64_MIN;
};

}  // namespace heddle::scheduler
