#include <numeric>

#include <absl/strings/str_replace.h>

#include "apps/demandspike/cluster/aggregator.hpp"
#include "apps/demandspike/cluster/masters.hpp"
#include "apps/demandspike/cluster/placement.hpp"
#include "apps/demandspike/cluster/recovery.hpp"
#include "apps/demandspike/cluster/worker.hpp"

namespace demandspike {
namespace {

using heddle::Application;
using heddle::Container;

constexpr Time kLeadTime = 100ms;  // For the order to start to reach every worker.
constexpr Time kGrace = 3s;  // For workers to stop, or to leave. Heddle's own is five seconds.
constexpr size_t kMostReplacements = 200;

std::string containerName(const Container& container) {
  return container.id.app.clusterTime == 0 ? fmt::format("worker-{}", container.id.number)
                                           : container.id.text();
}

class LoadMaster final : public heddle::Master {
public:
  LoadMaster(Plan plan, MasterSetup setup) : plan_(std::move(plan)), setup_(std::move(setup)) {}

  void onStart(Application& app) override {
    if (app.attempt() == 1) {
      requestWorkers(app);
      advance(app);
      return;
    }
    phase_ = Phase::kRecovering;
    for (const auto& [id, container] : app.containers()) {
      onInherited(app, container);
    }
  }

  void onInherited(Application& app, const Container& container) override {
    if (phase_ == Phase::kRecovering) {
      members_.try_emplace(containerName(container), container);
      tell(app, container, Order::kSendHistory);
    } else {
      app.release(container);  // Its share has gone to another worker.
    }
  }

  void onAllocated(Application& app, const Container& container) override {
    if (phase_ == Phase::kOver || results().stopped()) {
      app.release(container);
      return;
    }
    members_.try_emplace(containerName(container), container, container.task.id);
    app.launch(container, setup_.child);
    if (phase_ == Phase::kRunning && canBeReplaced()) {
      checkpointer_.sendLatest(app, container);
    }
  }

  void onMessage(Application& app, const Container& from, std::string_view piece) override {
    const auto found = members_.find(containerName(from));
    const auto bytes =
        found == members_.end() ? std::nullopt : found->second.reassembler.add(piece);
    if (!bytes || phase_ == Phase::kOver) {
      return;
    }
    found->second.silentSeconds = 0;
    ToMaster message = decodeToMaster(*bytes);
    if (phase_ == Phase::kRecovering) {
      recovery_.take(found->first, std::move(message));
    } else if (const auto* hello = std::get_if<Hello>(&message)) {
      onHello(app, found->second, *hello);
    } else if (WorkerRecord* worker = aggregator_.workerIn(found->first);
               worker != nullptr && std::holds_alternative<Progress>(message)) {
      aggregator_.addProgress(*worker, std::get<Progress>(message));
    }
    advance(app);
  }

  void onCompleted(Application& app, const Container& container) override {
    onFailed(app, container, {});
  }

  void onFailed(Application& app, const Container& container, const heddle::Exit& exit) override {
    if (container.node.empty()) {
      stop(app, "no worker can be placed: " + exit.diagnostics);
    } else if (exit.reason == heddle::wire::ExitReason::RELEASED) {
      onWorkerLost(app, containerName(container), "preempted",
                   "was preempted, to make room for another queue or user");
    } else if (exit.blameless()) {
      onWorkerLost(app, containerName(container), heddle::nameOf(exit.reason), exit.text());
    } else if (members_.contains(containerName(container))) {
      const std::string how =
          exit.status == kOrphanedStatus ? "gave up waiting for its master"
          : exit.succeeded()             ? "was told to stop"
                             : absl::StrReplaceAll(exit.text(), {{"--memory", "--worker-memory"}});
      if (++faults_ > (2 * aggregator_.record.shares) + 2 && phase_ != Phase::kRecovering) {
        stop(app, "workers keep failing; the last " + how);
      }
      onWorkerLost(app, containerName(container), "failed", how);
    }
    advance(app);
  }

  // A worker that is released now still reports all that it has sent. Preemption would kill it.
  void onPreemptionWarning(Application& app, const Container& container) override {
    app.release(container);
  }

  void onTick(Application& app) override {
    recovery_.tick();
    for (auto& [name, member] : members_) {
      ++member.silentSeconds;
      tell(app, member.container, Order::kKeepAlive);
    }
    if (phase_ == Phase::kRunning) {
      dropSilentWorkers(app);
      app.setProgress(aggregator_.fractionDone(clock_.now()));
      if (checkpointer_.isDue()) {
        checkpoint(app);
      }
    }
    sinceAnyWorkerRan_ = aggregator_.running() > 0 ? Clock() : sinceAnyWorkerRan_;
    if (phase_ != Phase::kRecovering && sinceAnyWorkerRan_.now() > plan_.startTimeout) {
      stop(app, fmt::format("the cluster had no room for its workers in {}; use fewer or smaller "
                            "ones, or raise --start-timeout",
                            timeText(plan_.startTimeout)));
    }
    advance(app);
  }

  // The workers are being stopped, and their last reports are worth waiting for.
  void onShutdownRequested(Application& app) override {
    sinceShutdown_.emplace();
    stop(app, "it was interrupted");
    advance(app);
  }

private:
  enum class Phase : uint8_t { kRecovering, kGathering, kRunning, kOver };

  // A worker's container that this master holds.
  struct Member {
    explicit Member(Container ours, uint64_t itsShare = 0)
        : container(std::move(ours)), share(itsShare) {}

    Container container;
    uint32_t share;
    Reassembler reassembler;
    std::optional<Time> maxClockLead;  // Known once it has said hello.
    int64_t silentSeconds = 0;
  };

  // Takes whichever step has become possible.
  void advance(Application& app) {
    const bool outOfTime = sinceShutdown_ && sinceShutdown_->now() > kGrace;
    if (phase_ == Phase::kRecovering && (recovery_.complete(memberNames()) || outOfTime)) {
      finishRecovery(app);
    }
    const bool ended = phase_ == Phase::kRunning
                           ? aggregator_.finished(clock_.now()) || outOfTime
                           : phase_ == Phase::kGathering && results().stopped();
    if (ended) {
      conclude(app);
    } else if (phase_ == Phase::kGathering && ready_.size() == aggregator_.record.shares) {
      begin(app);
    } else if (phase_ == Phase::kRunning) {
      const Time now = clock_.now();
      aggregator_.snapshot(now);
      aggregator_.settle(now);
      if (const auto reason = results().reasonToStop()) {
        stop(app, *reason);
      }
    }
    if (phase_ == Phase::kOver && (members_.empty() || outOfTime || clock_.now() > kGrace)) {
      app.finish(verdict_.empty() ? 0 : 1, verdict_);
    }
  }

  void requestWorkers(Application& app) {
    phase_ = Phase::kGathering;
    aggregator_.record.wallStart = wallTime();
    try {
      std::vector<uint32_t> shares(aggregator_.record.shares = placement_.countWorkers(app));
      std::iota(shares.begin(), shares.end(), 0);
      placement_.request(app, shares);
    } catch (const Error& error) {
      stop(app, error.what());
    }
  }

  void onHello(Application& app, Member& member, const Hello& hello) {
    member.maxClockLead = wallTime() - hello.wallTime;
    // Once the run has begun, a server's failures are results.
    const bool mustReach = phase_ == Phase::kGathering && !plan_.allowsUnreachable;
    if (!hello.canSend || (mustReach && !hello.problem.empty())) {
      stop(app,
           hello.problem + (canBeReplaced() ? " (seen from " + member.container.node + ")" : ""));
    } else if (phase_ == Phase::kGathering) {
      ready_.insert(containerName(member.container));
    } else if (!results().stopped()) {
      addWorkerRecord(member, clock_.now() + kLeadTime);
      checkpoint(app);
      start(app, member);
    }
  }

  void begin(Application& app) {
    phase_ = Phase::kRunning;
    clock_ = Clock(aggregator_.record.wallStart = wallTime() + kLeadTime);
    for (const auto& [name, member] : members_) {
      addWorkerRecord(member, 0s);
    }
    std::ranges::sort(aggregator_.record.workers, {}, &WorkerRecord::share);
    checkpoint(app);
    for (auto& [name, member] : members_) {
      if (canBeReplaced()) {
        checkpointer_.sendLatest(app, member.container);
      }
      start(app, member);
    }
  }

  void addWorkerRecord(const Member& member, Time from) {
    aggregator_.record.workers.push_back({.container = containerName(member.container),
                                          .node = member.container.node,
                                          .share = member.share,
                                          .from = from,
                                          .until = from,
                                          .settledBefore = secondOf(from)});
  }

  void start(Application& app, Member& member) {
    Start order = aggregator_.startFor(*aggregator_.workerIn(containerName(member.container)));
    order.maxClockLead = member.maxClockLead.value_or(0s);
    member.silentSeconds = 0;
    tell(app, member.container, order);
  }

  void onWorkerLost(Application& app, const std::string& name, const std::string& state,
                    const std::string& how) {
    const auto member = members_.extract(name);
    ready_.erase(name);
    WorkerRecord* worker = aggregator_.workerIn(name);
    if (!member || phase_ == Phase::kRecovering || phase_ == Phase::kOver) {
      return;
    }
    if (worker == nullptr) {
      replace(app, member.mapped().share);
    } else if (worker->running()) {
      recordLoss(app, *worker, state, how);
      checkpoint(app);
    }
  }

  void recordLoss(Application& app, WorkerRecord& worker, const std::string& state,
                  const std::string& how) {
    worker.state = results().stopped() ? WorkerRecord::kStopped : state;
    if (!results().stopped()) {
      worker.loss = how;
      setup_.journal.notice(
          fmt::format("the worker {} on {} {}; replacing it", worker.container, worker.node, how));
      replace(app, worker.share);
    }
  }

  void replace(Application& app, uint32_t share) {
    if (aggregator_.record.workers.size() >= aggregator_.record.shares + kMostReplacements) {
      stop(app, fmt::format("{} workers were lost; try a quieter queue", kMostReplacements));
    } else if (!results().stopped()) {
      placement_.request(app, {share});
    }
  }

  // Waits for the orphan timeout: until then the manager may be away, and the worker still at work.
  void dropSilentWorkers(Application& app) {
    for (const std::string& name : memberNames()) {
      const WorkerRecord* worker = aggregator_.workerIn(name);
      const Member& member = members_.at(name);
      if (worker != nullptr && worker->running() &&
          startOf(member.silentSeconds) > plan_.orphanTimeout) {
        app.release(member.container);
        onWorkerLost(app, name, "lost", "was silent for " + timeText(plan_.orphanTimeout));
      }
    }
  }

  void checkpoint(Application& app) {
    std::vector<Container> listening;
    for (const auto& [name, member] : members_) {
      if (member.silentSeconds <= 2) {
        listening.push_back(member.container);
      }
    }
    if (canBeReplaced()) {
      checkpointer_.save(app, aggregator_.record, std::move(listening));
    }
  }

  void finishRecovery(Application& app) {
    const std::string earlierStop = results().stopReason;
    if (recovery_.record) {
      aggregator_.record = std::move(*recovery_.record);
      clock_ = Clock(aggregator_.record.wallStart);
    }
    for (const std::string& name : memberNames()) {
      if (aggregator_.workerIn(name) == nullptr || !recovery_.progress.contains(name)) {
        app.release(members_.extract(name).mapped().container);
      }
    }
    if (recovery_.record) {
      resume(app, earlierStop);
    } else if (recovery_.progress.empty()) {
      phase_ = Phase::kGathering;
      aggregator_.record.wallStart = wallTime();
      stop(app, "its master and all its workers were lost, and their results with them");
    } else {
      requestWorkers(app);  // The last master never began, so no load is repeated.
    }
    recovery_ = {};
  }

  void resume(Application& app, const std::string& earlierStop) {
    phase_ = Phase::kRunning;
    sinceAnyWorkerRan_ = Clock();
    aggregator_.note(fmt::format("a new master took over at {}, with {}", timeText(clock_.now()),
                                 heddle::counted(members_.size(), "worker")));
    if (results().stopped() || !earlierStop.empty()) {
      results().stop(clock_.now(), earlierStop);
      tellAll(app, Order::kStop);
    }
    for (auto& [name, member] : members_) {
      WorkerRecord& worker = *aggregator_.workerIn(name);
      for (const std::string& bytes : recovery_.progress.at(name)) {
        aggregator_.addProgress(worker, std::get<Progress>(decodeToMaster(bytes)));
      }
      start(app, member);  // In case the last master's order never came.
    }
    for (uint32_t share = 0; share < aggregator_.record.shares; ++share) {
      WorkerRecord& worker = *aggregator_.latestOf(share);
      if (worker.running() && !members_.contains(worker.container)) {
        recordLoss(app, worker, "lost", "was lost along with its master");
      } else if (!worker.loss.empty()) {
        replace(app, share);
      }
    }
    checkpoint(app);
  }

  void stop(Application& app, const std::string& reason) {
    if (phase_ != Phase::kOver && !results().stopped()) {
      results().stop(phase_ == Phase::kRunning ? clock_.now() : 0s, reason);
      tellAll(app, Order::kStop);
    }
  }

  void conclude(Application& app) {
    Time endedAt{};
    for (WorkerRecord& worker : aggregator_.record.workers) {
      endedAt = std::max(endedAt, worker.until);
      worker.state = worker.running() ? WorkerRecord::kStopped : worker.state;
    }
    verdict_ = setup_.journal.conclude(plan_, aggregator_.record, endedAt, app.id());
    tellAll(app, Order::kLeave);
    phase_ = Phase::kOver;
    clock_ = Clock();
  }

  void tellAll(Application& app, Order order) {
    for (const auto& [name, member] : members_) {
      tell(app, member.container, order);
    }
  }

  [[nodiscard]] std::set<std::string> memberNames() const {
    std::set<std::string> names;
    for (const auto& [name, member] : members_) {
      names.insert(name);
    }
    return names;
  }

  [[nodiscard]] bool canBeReplaced() const { return !setup_.node.empty(); }
  Results& results() { return aggregator_.record.results; }

  Plan plan_;
  MasterSetup setup_;
  Aggregator aggregator_{plan_, setup_.journal};
  Placement placement_{plan_, setup_.node};
  Checkpointer checkpointer_{setup_.node};
  Recovery recovery_;

  Phase phase_ = Phase::kGathering;
  Clock clock_;  // The run's; once that is over, since the workers were told to leave.
  Clock sinceAnyWorkerRan_;
  std::optional<Clock> sinceShutdown_;
  std::map<std::string, Member> members_;
  std::set<std::string> ready_;
  uint32_t faults_ = 0;
  std::string verdict_;  // Why it did not pass.
};

}  // namespace

std::shared_ptr<heddle::Master> loadMaster(Plan plan, MasterSetup setup) {
  return std::make_shared<LoadMaster>(std::move(plan), std::move(setup));
}

}  // namespace demandspike
