#include "runtime/replay/replay.hpp"

#include <queue>

#include <absl/container/node_hash_map.h>

#include "actors/model/error.hpp"
#include "actors/scheduler/explain/audit.hpp"
#include "actors/scheduler/explain/explain.hpp"
#include "runtime/replay/admission.hpp"
#include "runtime/replay/backlog.hpp"
#include "runtime/replay/calendar_player.hpp"
#include "runtime/replay/pacer.hpp"

namespace heddle::replay {
namespace {

using scheduler::kNever;

// Stands in for the manager, the masters and the nodes.
class Replay final : private scheduler::Listener {
public:
  Replay(const Workload& workload, wire::Policy::Reader policy, const std::vector<bool>& common)
      : workload_(workload),
        engine_(policy, 0, *this),
        admission_(engine_.policy(), workload.nodes, outcome_.notes),
        tally_(engine_, engine_.policy().counted(workload.capacity()), common, outcome_) {
    for (const Machine& node : workload.nodes) {
      engine_.offer(*offerOf(node, wire::NodeState::RUNNING));
    }
    for (const std::string& host : workload.hosts) {
      hosts_.push_back(engine_.ledger().findNode(host));
    }
  }

  Outcome run(const std::function<void(double)>& progress) {
    constexpr uint64_t kStepsPerReport = 50'000;
    for (uint64_t steps = 1; step(); ++steps) {
      if (steps % kStepsPerReport == 0) {
        progress(static_cast<double>(outcome_.all.waits.count()) /
                 static_cast<double>(workload_.containers));
      }
    }
    tally_.close();
    for (scheduler::App* app : engine_.apps()) {
      outcome_.notes.add("never finished: " + explain(engine_, *app).text, "job");
    }
    if (const std::string problem = audit(engine_); !problem.empty()) {
      throw Error("the scheduler's books are wrong: {}; please report this", problem);
    }
    return std::move(outcome_);
  }

private:
  struct Active {
    const Job& job;
    Admitted admitted;
    scheduler::App& app;
    Tally::Account account;
    std::vector<Backlog> backlogs{};  // By request id.
    size_t nextBatch = 0;             // The first of the next stage.
    int64_t unfinished = 0;           // Tasks of this stage.
    int64_t waiting = 0;              // In all of its backlogs.
    std::optional<ContainerId> master{};
    Millis masterDoneAt = 0;

    [[nodiscard]] bool awaitsMaster() const { return job.master && !master; }
  };

  struct Run {
    Active* active;
    size_t batch;
    Backlog::Task task;
    Millis startedAt;
    bool stopping = false;  // It has been warned, so any end counts as a preemption.
  };

  enum class Kind : uint8_t { kEnd, kEvict, kRelease, kAdvance, kExpire };

  struct Event {
    Millis at;
    Kind kind;
    uint32_t app;
    uint64_t number;  // Of a container, or of the batch to release.

    auto operator<=>(const Event&) const = default;
  };

  [[nodiscard]] Millis now() const { return engine_.now(); }

  [[nodiscard]] Millis nextSubmit() const {
    return submitted_ < workload_.jobs.size() ? workload_.jobs[submitted_].submitAt : kNever;
  }

  [[nodiscard]] Millis nextEvent() const { return events_.empty() ? kNever : events_.top().at; }

  // The replay ends with its last job, whatever entries are still to come.
  [[nodiscard]] Millis nextEntry() const {
    return active_.empty() && nextSubmit() == kNever ? kNever : calendar_.next();
  }

  bool step() {
    // The end of a lifetime that was not reached must not lengthen the replay.
    while (!events_.empty() && events_.top().kind == Kind::kExpire &&
           !active_.contains(events_.top().app)) {
      events_.pop();
    }
    const Millis next = std::min({nextEvent(), nextSubmit(), nextEntry(), pacer_.next()});
    if (next == kNever) {
      return false;
    }
    engine_.setTime(next);
    changed_ = std::min({nextEvent(), nextSubmit(), nextEntry()}) == next;
    while (nextEvent() == next) {
      const Event event = events_.top();
      events_.pop();
      handle(event);
    }
    calendar_.advance();
    while (nextSubmit() == next) {
      submit(workload_.jobs[submitted_++]);
    }
    // A tick comes after all else that happens at its moment.
    const bool ticks = !changed_;
    restate();
    if (ticks) {
      engine_.tick();
    } else {
      engine_.schedule();
    }
    while (restate()) {
      engine_.schedule();
    }
    if (ticks) {
      pacer_.noteTick();
    }
    if (changed_) {
      pacer_.noteChange();
    }
    tally_.settle(ticks);
    return true;
  }

  bool restate() {
    const auto stale = std::exchange(stale_, {});
    for (const auto& [number, batch] : stale) {
      if (const auto found = active_.find(number); found != active_.end()) {
        Active& active = found->second;
        if (Backlog& backlog = active.backlogs[batch];
            backlog.isMaster() || !active.awaitsMaster()) {
          backlog.asks().restate([&](wire::Ask::Reader ask) {
            engine_.ask(active.app, ask);
            pacer_.noteChangeOf(active.app, {ask.getPriority(), ask.getRequestId()});
          });
        }
      }
    }
    return !stale.empty();
  }

  void submit(const Job& job) {
    Admitted admitted;
    try {
      admitted = admission_.admit(job);
    } catch (const Error& refusal) {
      tally_.refuse();
      outcome_.notes.add(std::string("refused: ") + refusal.what(), "job");
      return;
    }
    scheduler::App& app = engine_.admit(*Owned<wire::AdmitAttempt>::build([&](auto out) {
      out.initApp().setNumber(submitted_);
      out.setUser(job.user);
      out.setQueue(admitted.queue);
      out.setPriority(admitted.priority);
      out.setPassesUsers(admitted.passesUsers);
      if (job.master) {
        out.setMaster(*admitted.asks.back());
      }
    }));
    const auto account = tally_.admit(admitted.queue, job.user, admitted.label);
    Active& active = active_.emplace(app.id.number, Active{job, std::move(admitted), app, account})
                         .first->second;
    for (const auto& ask : active.admitted.asks) {
      active.backlogs.emplace_back(ask);
    }
    if (active.admitted.lifetime > 0) {
      events_.push({now() + active.admitted.lifetime, Kind::kExpire, app.id.number, 0});
    }
    if (job.master) {
      enqueue(active, job.batches.size(), {job.masterTime, now()});
    } else {
      advance(active);
    }
  }

  void enqueue(Active& active, size_t batch, const Backlog::Task& task, uint32_t count = 1) {
    active.backlogs[batch].add(task, count);
    active.waiting += count;
    tally_.addWaiting(active.account, count);
    stale_.emplace_back(active.app.id.number, batch);
  }

  void handle(const Event& event) {
    const auto found = active_.find(event.app);
    if (found == active_.end()) {
      return;
    }
    Active& active = found->second;
    const ContainerId id{active.app.id, 0, event.number};
    if (event.kind == Kind::kRelease) {
      release(active, event.number);
    } else if (event.kind == Kind::kAdvance) {
      advance(active);
    } else if (event.kind == Kind::kExpire) {
      expire(active);
    } else if (const auto run = runs_.find(id); run != runs_.end()) {
      if (event.kind == Kind::kEvict || run->second.stopping) {
        evict(active, id);
      } else {
        finish(id);
        --active.unfinished;
        advance(active);
      }
    }
  }

  // Begins the job's next stage or ends the job, if it is time to.
  void advance(Active& active) {
    const auto& batches = active.job.batches;
    if (active.unfinished > 0 || active.awaitsMaster()) {
      return;
    }
    for (const size_t first = active.nextBatch;
         active.nextBatch < batches.size() &&
         batches[active.nextBatch].stage == batches[first].stage;
         ++active.nextBatch) {
      const Batch& batch = batches[active.nextBatch];
      active.unfinished += batch.count();
      events_.push({now() + batch.delay, Kind::kRelease, active.app.id.number, active.nextBatch});
    }
    if (active.unfinished == 0 && now() >= active.masterDoneAt) {
      if (active.master) {
        finish(*active.master);
      }
      leave(active, active.admitted.isCutShort ? Fate::kCutShort : Fate::kCompleted);
    }
  }

  // As at a time limit, what its containers have done so far counts as done.
  void expire(Active& active) {
    engine_.clearAsks(active.app);
    while (!active.app.allocations.empty()) {
      const ContainerId id = active.app.allocations.back()->id;
      finish(id);
    }
    tally_.addWaiting(active.account, -active.waiting);
    outcome_.notes.add("reached the end of the queue's lifetime for applications", "job");
    leave(active, Fate::kCutShort);
  }

  void leave(Active& active, Fate fate) {
    const uint32_t number = active.app.id.number;
    tally_.finishJob(active.account, now() - active.job.submitAt, fate);
    admission_.leave(active.job, active.admitted);
    engine_.remove(active.app);
    active_.erase(number);
  }

  void release(Active& active, size_t index) {
    const Batch& batch = active.job.batches[index];
    const auto limit = static_cast<Millis>(active.admitted.asks[index]->getTimeLimitMs());
    for (const Tasks& tasks : batch.tasks) {
      enqueue(active, index,
              {limit > 0 ? std::min(tasks.duration, limit) : tasks.duration, now(),
               tasks.host == kNoHost ? nullptr : hosts_[tasks.host]},
              tasks.count);
    }
  }

  Run vacate(const ContainerId& id) {
    const Run run = runs_.extract(id).mapped();
    engine_.free(id);
    tally_.addUse(run.active->account, run.active->backlogs[run.batch].size(), -1);
    return run;
  }

  void finish(const ContainerId& id) {
    const Run run = vacate(id);
    const Backlog& backlog = run.active->backlogs[run.batch];
    const Millis ran = now() - run.startedAt;
    tally_.finishRun(run.active->account, backlog.size(), ran, run.startedAt - run.task.since);
    outcome_.taskTimeMs += backlog.isMaster() ? 0 : ran;
  }

  // A master takes all its job's containers with it, and a member its gang. All start afresh.
  void evict(Active& active, const ContainerId& id) {
    const size_t batch = runs_.at(id).batch;
    const bool isMaster = active.backlogs[batch].isMaster();
    std::vector<ContainerId> lost{id};
    for (size_t index = 0;
         (isMaster || active.backlogs[batch].isGang()) && index < active.app.allocations.size();
         ++index) {
      const scheduler::Allocation& other = *active.app.allocations[index];
      if (other.id != id && (isMaster || other.request->key.requestId == batch)) {
        lost.push_back(other.id);
      }
    }
    if (isMaster) {
      active.master.reset();
      engine_.clearAsks(active.app);
    }
    for (const ContainerId& each : lost) {
      Run run = vacate(each);
      tally_.loseRun(active.account, active.backlogs[run.batch].size(), now() - run.startedAt);
      run.task.since += now() - run.startedAt;
      enqueue(active, run.batch, run.task);
    }
    if (outcome_.all.preempted > kMostContainers) {
      throw Error("{} containers were preempted by now, so this may never end; preempt less",
                  kMostContainers);
    }
  }

  void onPlaced(const scheduler::Placement& placement) override {
    const ContainerId& id = placement.allocation.id;
    const size_t batch = placement.allocation.request->key.requestId;
    Active& active = active_.at(id.app.number);
    Backlog& backlog = active.backlogs[batch];
    const Backlog::Task task = backlog.take(*placement.allocation.node);
    runs_.emplace(id, Run{&active, batch, task, now()});
    pacer_.noteChangeOf(active.app, placement.allocation.request->key);
    --active.waiting;
    tally_.addWaiting(active.account, -1);
    tally_.addUse(active.account, backlog.size(), 1);
    events_.push({now() + task.duration, backlog.isMaster() ? Kind::kAdvance : Kind::kEnd,
                  id.app.number, id.number});
    if (backlog.isMaster()) {
      active.master = id;
      active.masterDoneAt = now() + task.duration;
      events_.push({now(), Kind::kAdvance, id.app.number, 0});
      for (size_t index = 0; index < active.nextBatch; ++index) {
        active.backlogs[index].asks().markAllStale();
        stale_.emplace_back(id.app.number, index);
      }
    } else if (backlog.asks().isStale()) {
      stale_.emplace_back(id.app.number, batch);
    }
    changed_ = true;
  }

  void onWarned(const scheduler::Allocation& victim, Millis grace,
                const AppId& /*claimant*/) override {
    Run& run = runs_.at(victim.id);
    if (const auto stopTime = run.active->job.stopTime) {
      run.stopping = true;
      events_.push({now() + std::min(*stopTime, grace), Kind::kEvict, victim.id.app.number,
                    victim.id.number});
    }
    changed_ = true;
  }

  void onPreempted(const scheduler::Allocation& victim) override {
    events_.push({now(), Kind::kEvict, victim.id.app.number, victim.id.number});
  }

  const Workload& workload_;
  Outcome outcome_;
  scheduler::Engine engine_;
  JobAdmission admission_;
  Tally tally_;
  Pacer pacer_{engine_};
  CalendarPlayer calendar_{workload_, engine_};
  std::vector<const scheduler::Node*> hosts_;  // Null for one that is not among the nodes.
  size_t submitted_ = 0;
  absl::node_hash_map<uint32_t, Active> active_;
  absl::flat_hash_map<ContainerId, Run> runs_;
  std::priority_queue<Event, std::vector<Event>, std::greater<>> events_;
  std::vector<std::pair<uint32_t, size_t>> stale_;  // Backlogs, by application and batch.
  bool changed_ = false;
};

}  // namespace

Outcome run(const Workload& workload, wire::Policy::Reader policy, const std::vector<bool>& common,
            const std::function<void(double)>& progress) {
  return Replay(workload, policy, common).run(progress);
}

}  // namespace heddle::replay
