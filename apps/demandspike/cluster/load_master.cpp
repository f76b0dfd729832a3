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
  LoadMaster(Plan plan, Post post) : plan_(std::move(plan)), post_(std::move(post)) {}

  void onStart(Application& app) override {
    if (app.attempt() == 1) {
      hire(app);
      advance(app);
      return;
    }
    phase_ = Phase::kInheriting;
    for (const auto& [id, container] : app.containers()) {
      onInherited(app, container);
    }
  }

  void onInherited(Application& app, const Container& container) override {
    if (phase_ == Phase::kInheriting) {
      members_.try_emplace(containerName(container), container);
      tell(app, container, Order::kRecall);
    } else {
      app.release(container);  // Its share has gone to another.
    }
  }

  void onAllocated(Application& app, const Container& container) override {
    if (phase_ == Phase::kOver || results().stopped()) {
      app.release(container);
      return;
    }
    members_.try_emplace(containerName(container), container, container.task.id);
    app.launch(container, post_.child);
    if (phase_ == Phase::kRunning && hasSuccessor()) {
      checkpointer_.introduce(app, container);
    }
  }

  void onMessage(Application& app, const Container& from, std::string_view piece) override {
    const auto found = members_.find(containerName(from));
    const auto bytes = found == members_.end() ? std::nullopt : found->second.joiner.add(piece);
    if (!bytes || phase_ == Phase::kOver) {
      return;
    }
    found->second.silentSeconds = 0;
    ToMaster message = decodeToMaster(*bytes);
    if (phase_ == Phase::kInheriting) {
      inheritance_.take(found->first, std::move(message));
    } else if (const auto* hello = std::get_if<Hello>(&message)) {
      welcome(app, found->second, *hello);
    } else if (Account* account = books_.accountOf(found->first);
               account != nullptr && std::holds_alternative<Progress>(message)) {
      books_.enter(*account, std::get<Progress>(message));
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
      lose(app, containerName(container), "preempted",
           "was preempted, to make room for another queue");
    } else if (exit.blameless()) {
      lose(app, containerName(container), heddle::nameOf(exit.reason), exit.text());
    } else if (members_.contains(containerName(container))) {
      const std::string how =
          exit.status == kOrphanedStatus ? "gave up waiting for its master"
          : exit.succeeded()             ? "was told to stop"
                             : absl::StrReplaceAll(exit.text(), {{"--memory", "--worker-memory"}});
      if (++faults_ > (2 * books_.record.shares) + 2 && phase_ != Phase::kInheriting) {
        stop(app, "workers keep failing; the last " + how);
      }
      lose(app, containerName(container), "failed", how);
    }
    advance(app);
  }

  // Given back now, it reports all that it has sent. Taken later, it would be killed outright.
  void onPreemptionWarning(Application& app, const Container& container) override {
    app.release(container);
  }

  void onTick(Application& app) override {
    inheritance_.tick();
    for (auto& [name, member] : members_) {
      ++member.silentSeconds;
      tell(app, member.container, Order::kCarryOn);
    }
    if (phase_ == Phase::kRunning) {
      dropTheSilent(app);
      app.setProgress(books_.fractionDone(clock_.now()));
      if (checkpointer_.isDue()) {
        checkpoint(app);
      }
    }
    sinceManned_ = books_.running() > 0 ? Clock() : sinceManned_;
    if (phase_ != Phase::kInheriting && sinceManned_.now() > plan_.startTimeout) {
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
  enum class Phase : uint8_t { kInheriting, kGathering, kRunning, kOver };

  // A container that is ours.
  struct Member {
    explicit Member(Container ours, uint64_t itsShare = 0)
        : container(std::move(ours)), share(itsShare) {}

    Container container;
    uint32_t share;
    Joiner joiner;
    std::optional<Time> aheadAtMost;  // Known once it has said hello.
    int64_t silentSeconds = 0;
  };

  // Takes whichever step has become possible.
  void advance(Application& app) {
    const bool outOfTime = sinceShutdown_ && sinceShutdown_->now() > kGrace;
    if (phase_ == Phase::kInheriting && (inheritance_.complete(memberNames()) || outOfTime)) {
      inherit(app);
    }
    const bool ended = phase_ == Phase::kRunning
                           ? books_.finished(clock_.now()) || outOfTime
                           : phase_ == Phase::kGathering && results().stopped();
    if (ended) {
      conclude(app);
    } else if (phase_ == Phase::kGathering && ready_.size() == books_.record.shares) {
      begin(app);
    } else if (phase_ == Phase::kRunning) {
      const Time now = clock_.now();
      books_.pulse(now);
      books_.settle(now);
      if (const auto reason = results().reasonToStop()) {
        stop(app, *reason);
      }
    }
    if (phase_ == Phase::kOver && (members_.empty() || outOfTime || clock_.now() > kGrace)) {
      app.finish(verdict_.empty() ? 0 : 1, verdict_);
    }
  }

  void hire(Application& app) {
    phase_ = Phase::kGathering;
    books_.record.wallStart = wallTime();
    try {
      std::vector<uint32_t> shares(books_.record.shares = seating_.countWorkers(app));
      std::iota(shares.begin(), shares.end(), 0);
      seating_.request(app, shares);
    } catch (const Error& error) {
      stop(app, error.what());
    }
  }

  void welcome(Application& app, Member& member, const Hello& hello) {
    member.aheadAtMost = wallTime() - hello.wallTime;
    // Once the run has begun, a server's failures are results.
    const bool mustReach = phase_ == Phase::kGathering && !plan_.allowsUnreachable;
    if (!hello.canSend || (mustReach && !hello.problem.empty())) {
      stop(app,
           hello.problem + (hasSuccessor() ? " (seen from " + member.container.node + ")" : ""));
    } else if (phase_ == Phase::kGathering) {
      ready_.insert(containerName(member.container));
    } else if (!results().stopped()) {
      enrol(member, clock_.now() + kLeadTime);
      checkpoint(app);
      start(app, member);
    }
  }

  void begin(Application& app) {
    phase_ = Phase::kRunning;
    clock_ = Clock(books_.record.wallStart = wallTime() + kLeadTime);
    for (const auto& [name, member] : members_) {
      enrol(member, 0s);
    }
    std::ranges::sort(books_.record.accounts, {}, &Account::share);
    checkpoint(app);
    for (auto& [name, member] : members_) {
      if (hasSuccessor()) {
        checkpointer_.introduce(app, member.container);
      }
      start(app, member);
    }
  }

  void enrol(const Member& member, Time from) {
    books_.record.accounts.push_back({.container = containerName(member.container),
                                      .node = member.container.node,
                                      .share = member.share,
                                      .from = from,
                                      .until = from,
                                      .settledBefore = secondOf(from)});
  }

  void start(Application& app, Member& member) {
    Start order = books_.startFor(*books_.accountOf(containerName(member.container)));
    order.aheadAtMost = member.aheadAtMost.value_or(0s);
    member.silentSeconds = 0;
    tell(app, member.container, order);
  }

  void lose(Application& app, const std::string& name, const std::string& state,
            const std::string& how) {
    const auto member = members_.extract(name);
    ready_.erase(name);
    Account* account = books_.accountOf(name);
    if (!member || phase_ == Phase::kInheriting || phase_ == Phase::kOver) {
      return;
    }
    if (account == nullptr) {
      replace(app, member.mapped().share);
    } else if (account->running()) {
      closeAccount(app, *account, state, how);
      checkpoint(app);
    }
  }

  void closeAccount(Application& app, Account& account, const std::string& state,
                    const std::string& how) {
    account.state = results().stopped() ? Account::kStopped : state;
    if (!results().stopped()) {
      account.loss = how;
      post_.journal.notice(fmt::format("the worker {} on {} {}; replacing it", account.container,
                                       account.node, how));
      replace(app, account.share);
    }
  }

  void replace(Application& app, uint32_t share) {
    if (books_.record.accounts.size() >= books_.record.shares + kMostReplacements) {
      stop(app, fmt::format("{} workers were lost; try a quieter queue", kMostReplacements));
    } else if (!results().stopped()) {
      seating_.request(app, {share});
    }
  }

  // Sooner than this, the silence could be the manager's, and the worker still at work.
  void dropTheSilent(Application& app) {
    for (const std::string& name : memberNames()) {
      const Account* account = books_.accountOf(name);
      const Member& member = members_.at(name);
      if (account != nullptr && account->running() &&
          startOf(member.silentSeconds) > plan_.orphanTimeout) {
        app.release(member.container);
        lose(app, name, "lost", "was silent for " + timeText(plan_.orphanTimeout));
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
    if (hasSuccessor()) {
      checkpointer_.save(app, books_.record, std::move(listening));
    }
  }

  void inherit(Application& app) {
    const std::string earlierStop = results().stopReason;
    if (inheritance_.record) {
      books_.record = std::move(*inheritance_.record);
      clock_ = Clock(books_.record.wallStart);
    }
    for (const std::string& name : memberNames()) {
      if (books_.accountOf(name) == nullptr || !inheritance_.progress.contains(name)) {
        app.release(members_.extract(name).mapped().container);
      }
    }
    if (inheritance_.record) {
      resume(app, earlierStop);
    } else if (inheritance_.progress.empty()) {
      phase_ = Phase::kGathering;
      books_.record.wallStart = wallTime();
      stop(app, "its master and all its workers were lost, and their results with them");
    } else {
      hire(app);  // The last master never began, so no load is repeated.
    }
    inheritance_ = {};
  }

  void resume(Application& app, const std::string& earlierStop) {
    phase_ = Phase::kRunning;
    sinceManned_ = Clock();
    books_.note(fmt::format("a new master took over at {}, with {}", timeText(clock_.now()),
                            heddle::counted(members_.size(), "worker")));
    if (results().stopped() || !earlierStop.empty()) {
      results().stop(clock_.now(), earlierStop);
      tellAll(app, Order::kStop);
    }
    for (auto& [name, member] : members_) {
      Account& account = *books_.accountOf(name);
      for (const std::string& bytes : inheritance_.progress.at(name)) {
        books_.enter(account, std::get<Progress>(decodeToMaster(bytes)));
      }
      start(app, member);  // In case the last master's order never came.
    }
    for (uint32_t share = 0; share < books_.record.shares; ++share) {
      Account& account = *books_.latestOf(share);
      if (account.running() && !members_.contains(account.container)) {
        closeAccount(app, account, "lost", "was lost along with its master");
      } else if (!account.loss.empty()) {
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
    for (Account& account : books_.record.accounts) {
      endedAt = std::max(endedAt, account.until);
      account.state = account.running() ? Account::kStopped : account.state;
    }
    verdict_ = post_.journal.conclude(plan_, books_.record, endedAt, app.id());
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

  [[nodiscard]] bool hasSuccessor() const { return !post_.node.empty(); }
  Results& results() { return books_.record.results; }

  Plan plan_;
  Post post_;
  Books books_{plan_, post_.journal};
  Seating seating_{plan_, post_.node};
  Checkpointer checkpointer_{post_.node};
  Inheritance inheritance_;

  Phase phase_ = Phase::kGathering;
  Clock clock_;  // The run's; once that is over, since the workers were told to leave.
  Clock sinceManned_;
  std::optional<Clock> sinceShutdown_;
  std::map<std::string, Member> members_;
  std::set<std::string> ready_;
  uint32_t faults_ = 0;
  std::string verdict_;  // Why it did not pass.
};

}  // namespace

std::shared_ptr<heddle::Master> loadMaster(Plan plan, Post post) {
  return std::make_shared<LoadMaster>(std::move(plan), std::move(post));
}

}  // namespace demandspike
