#include <charconv>
#include <thread>

#include "apps/demandspike/cluster/masters.hpp"

namespace demandspike {
namespace {

using heddle::Application;
using heddle::Container;

constexpr size_t kMostUnfinished = 100'000;

// Asks for a container as each request falls due. The time to start stands in for latency.
class SurgeMaster final : public heddle::Master {
public:
  SurgeMaster(Plan plan, MasterSetup setup) : plan_(std::move(plan)), setup_(std::move(setup)) {}

  [[nodiscard]] std::chrono::milliseconds tickInterval() const override { return 2ms; }

  void onStart(Application& app) override {
    clock_ = Clock(record_.wallStart = wallTime());
    onTick(app);
  }

  void onTick(Application& app) override {
    const Time now = clock_.now();
    askForWhatIsDue(app, now);
    while (!unstarted_.empty() && asks_.at(*unstarted_.begin()).due + plan_.timeout <= now) {
      giveUp(app, *unstarted_.begin(), now);
    }
    if (secondOf(now) > lastSnapshotSecond_) {
      snapshot(app, now);
    }
    if (const auto reason = record_.results.reasonToStop()) {
      stop(app, *reason);
    } else if (pacer_.exhausted(now) && asks_.empty()) {
      conclude(app);
    }
  }

  void onAllocated(Application& app, const Container& container) override {
    const auto found = asks_.find(container.task.id);
    if (found == asks_.end()) {
      app.release(container);
      return;
    }
    Ask& ask = found->second;
    if (!ask.container) {  // A grant that was revoked comes again.
      ask.grantedAt = clock_.now();
      tallyUp(ask, container.node,
              [&](Tally& tally) { tally.grant.record(ask.grantedAt - ask.due); });
    }
    ask.container = container;
    app.launch(container, setup_.child);
  }

  // The container says when it started. That is believed as far as the order of events allows.
  void onMessage(Application& /*app*/, const Container& from, std::string_view stamp) override {
    if (unstarted_.erase(from.task.id) == 0) {
      return;
    }
    const Ask& ask = asks_.at(from.task.id);
    int64_t wallNs = 0;
    std::from_chars(stamp.begin(), stamp.end(), wallNs);
    const Time startedAt =
        std::clamp(Time(wallNs) - record_.wallStart, ask.grantedAt, clock_.now());
    tallyUp(ask, from.node, [&](Tally& tally) { tally.latency.record(startedAt - ask.due); });
    record_.results.add({{secondOf(startedAt), {.answered = 1, .lastAnswer = startedAt}}});
    ++recent_.answered;
  }

  void onCompleted(Application& app, const Container& container) override {
    end(container.task.id, Outcome::kCompleted, "");
    askForWhatIsDue(app, clock_.now());
  }

  void onFailed(Application& app, const Container& container, const heddle::Exit& exit) override {
    if (container.node.empty()) {
      stop(app, "no such container can be placed: " + exit.diagnostics);
      return;
    }
    const bool preempted = exit.reason == heddle::wire::ExitReason::PREEMPTED;
    end(container.task.id,
        preempted ? Outcome::kPreempted : (exit.blameless() ? Outcome::kLost : Outcome::kCrashed),
        "a container " + exit.text());
  }

  void onShutdownRequested(Application& app) override { stop(app, "it was interrupted"); }

private:
  struct Ask {
    Time due;
    Time grantedAt{};
    std::optional<Container> container{};
  };

  void askForWhatIsDue(Application& app, Time now) {
    while (const auto ticket = pacer_.take(now, asks_.size())) {
      Tally& tally = record_.results.open[secondOf(ticket->due)];
      if (asks_.size() == kMostUnfinished) {
        tally.count(Outcome::kBacklog);
        sofar_.count(Outcome::kBacklog);
        continue;
      }
      tally.worstLag = std::max(tally.worstLag, now - ticket->due);
      tally.late += now - ticket->due > plan_.maxLag ? 1 : 0;
      ++record_.results.open[secondOf(now)].begun;
      asks_.emplace(ticket->number, Ask{ticket->due});
      unstarted_.insert(ticket->number);
      app.request({.id = ticket->number, .size = plan_.size()});
    }
  }

  void giveUp(Application& app, uint64_t number, Time now) {
    const Ask& ask = asks_.at(number);
    const bool granted = ask.container.has_value();
    app.cancel(number);
    if (granted) {
      app.release(*ask.container);
    }
    // The time that it waited counts as its latency, or the slowest would go unseen.
    tallyUp(ask, granted ? ask.container->node : "", [&](Tally& tally) {
      tally.latency.record(now - ask.due);
      if (!granted) {
        tally.grant.record(now - ask.due);
      }
    });
    end(number, Outcome::kTimeout,
        fmt::format("not {} in {}", granted ? "started" : "granted", timeText(plan_.timeout)));
  }

  void end(uint64_t number, Outcome outcome, const std::string& cause) {
    unstarted_.erase(number);
    if (const auto entry = asks_.extract(number)) {
      const Ask& ask = entry.mapped();
      tallyUp(ask, ask.container ? ask.container->node : "",
              [&](Tally& tally) { tally.count(outcome, cause); });
      sofar_.count(outcome, cause);
    }
  }

  template <class Change>
  void tallyUp(const Ask& ask, const std::string& node, const Change& change) {
    change(record_.results.open[secondOf(ask.due)]);
    change(recent_);
    if (!node.empty()) {
      change(record_.nodes[node]);
    }
  }

  void snapshot(Application& app, Time now) {
    const Time oldest = asks_.empty() ? now : asks_.begin()->second.due;
    record_.results.settleBefore(secondOf(std::min(oldest, pacer_.horizon(now))), schedule_,
                                 setup_.journal.secondWriter());
    const float fraction = fractionOf(plan_.shape, now, sofar_.planned());
    app.setProgress(fraction);
    setup_.journal.snapshot(
        {.second = lastSnapshotSecond_ = secondOf(now),
         .fraction = fraction,
         .answered = recent_.answered,
         .recent = std::exchange(recent_, {}),
         .total = sofar_,
         .workers = fmt::format("{} running, {} waiting", asks_.size() - unstarted_.size(),
                                unstarted_.size())},
        plan_, schedule_);
  }

  void stop(Application& app, const std::string& reason) {
    record_.results.stop(clock_.now(), reason);
    while (!asks_.empty()) {
      end(asks_.begin()->first, Outcome::kAbandoned, "unfinished when the run was stopped");
    }
    conclude(app);
  }

  void conclude(Application& app) {
    const std::string verdict = setup_.journal.conclude(plan_, record_, clock_.now(), app.id());
    app.finish(verdict.empty() ? 0 : 1, verdict);
  }

  Plan plan_;
  MasterSetup setup_;
  Schedule schedule_{plan_.shape};
  Pacer pacer_{plan_.shape, {}, 0s, 0};
  Record record_{.results = Results::startFor(plan_)};
  Clock clock_;

  std::map<uint64_t, Ask> asks_;  // Those with no outcome yet, oldest first.
  std::set<uint64_t> unstarted_;

  // For the live view.
  Tally recent_;
  Tally sofar_;
  int64_t lastSnapshotSecond_ = 0;
};

}  // namespace

std::shared_ptr<heddle::Master> surgeMaster(Plan plan, MasterSetup setup) {
  return std::make_shared<SurgeMaster>(std::move(plan), std::move(setup));
}

int holdContainer(Time time) {
  const Time startedAt = wallTime();
  const Clock clock;
  heddle::Worker master;
  master.send(std::to_string(startedAt.count()));
  master.finish();
  std::this_thread::sleep_for(time - clock.now());
  return 0;
}

}  // namespace demandspike
