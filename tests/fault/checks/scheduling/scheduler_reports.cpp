// The scheduler's answers: queues, the overview, headroom, `why` and dry runs.
#include "tests/fault/checks/check.hpp"

namespace heddle::explorer {
namespace {

class SchedulerReportCheck final : public Check {
public:
  using Check::Check;

private:
  struct Backlog {
    Size size;
    int64_t containers = 0;
  };

  void onManagerStart() override {
    questions_.clear();
    warnings_.clear();
  }

  void onSchedulerInput(Received message) override {
    if (message.isWhy() || message.isTryAsks()) {
      questions_[message.getCall()] = Message(message);
    }
  }

  void onSchedulerOutput(Received message) override {
    if (message.isPreemptionWarning()) {
      const auto& victim =
          model().allocations.at(ContainerId::from(message.getPreemptionWarning().getContainer()));
      warnings_.emplace_back(victim.app->queue, victim.node->label);
    } else if (message.isQueues()) {
      size_t unlabelled = 0;
      for (const auto report : message.getQueues()) {
        checkQueue(report);
        unlabelled += report.getLabel().size() == 0 ? 1 : 0;
      }
      expectEqual("the number of queues", unlabelled, model().shares("").size());
    } else if (message.isOverview()) {
      checkOverview(message.getOverview());
    } else if (message.isAppHeadroom()) {
      checkHeadroom(message.getAppHeadroom());
    } else if (message.isExplanation()) {
      const Message question = questions_.extract(message.getCall()).mapped();
      expect(message.getExplanation().getText().size() > 0, "an explanation has no text");
      if (run.placementsPaused) {
        return;
      }
      if (question->isWhy()) {
        checkWhy(question->getWhy().getNumber(), message.getExplanation());
      } else {
        checkDryRun(model().describe(question->getTryAsks()), message.getExplanation());
      }
    }
  }

  [[nodiscard]] Backlog backlogOf(const std::string& queue,
                                  const std::optional<std::string>& label) const {
    Backlog backlog;
    for (const auto& [number, app] : model().apps) {
      for (const auto& [key, ask] : app.asks) {
        if (isUnder(app.queue, queue) && ask.label == label.value_or(ask.label)) {
          backlog.size += ask.size * ask.count;
          backlog.containers += ask.count;
        }
      }
    }
    return backlog;
  }

  [[nodiscard]] int64_t appsIn(const std::string& queue, Model::Active atLeast) const {
    return std::ranges::count_if(model().apps, [&](const auto& app) {
      return isUnder(app.second.queue, queue) && app.second.active >= atLeast;
    });
  }

  void checkQueue(wire::QueueReport::Reader report) const {
    const std::string queue = str(report.getPath());
    const std::string label = str(report.getLabel());
    const Share& share = model().shares(label).at(queue);
    const Size error = Size{1, 1, kOneGpu} * share.roundingError;
    const Size guarantee = Size::of(report.getGuarantee());
    if (!guarantee.fitsIn(share.guarantee + error) || !share.guarantee.fitsIn(guarantee + error)) {
      expectEqual("the guarantee of queue " + queue, guarantee, share.guarantee);
    }
    expectEqual("a queue's maximum", Size::of(report.getMax()), share.max);
    expectEqual("a queue's cluster", Size::of(report.getCluster()), model().total(label));
    expectEqual("a queue's use", Size::of(report.getUsed()), model().usedBy(queue, label));
    expectEqual("a queue's containers", report.getContainers(),
                model().count([&](const Model::Allocation& each) {
                  return isUnder(each.app->queue, queue) && each.countsOn(label);
                }));
    expectEqual("what a queue has borrowed", Size::of(report.getBorrowed()),
                model().sum([&](const Model::Allocation& each) {
                  return isUnder(each.app->queue, queue) && each.node->label == label &&
                         each.container->getBorrowed();
                }));
    const Backlog backlog = backlogOf(queue, label);
    expectEqual("what waits in a queue", Size::of(report.getWaiting()), backlog.size);
    expectEqual("a queue's waiting containers", report.getWaitingContainers(), backlog.containers);
    expect(Size::of(report.getReserved()).fitsIn(run.mayReserve ? backlog.size : Size()),
           "queue {} has reserved more than it waits for", queue);
    expect(report.getRunningApps() >= appsIn(queue, Model::Active::kYes) &&
               report.getRunningApps() <= appsIn(queue, Model::Active::kMaybe),
           "queue {} reports {} running applications", queue, report.getRunningApps());
    expectEqual("a queue's applications", report.getRunningApps() + report.getWaitingApps(),
                appsIn(queue, Model::Active::kNo));
    if (!run.plan.accessRules && !queue.empty()) {  // A queue that goes takes its count along.
      expectEqual("a queue's preemptions", report.getPreempted(),
                  std::ranges::count_if(warnings_, [&](const auto& leaf) {
                    return isUnder(leaf.first, queue) && leaf.second == label;
                  }));
    }
    if (queue.empty()) {
      checkReserved(label, Size::of(report.getReserved()));
      checkLargestFit(Size::of(report.getLargestFit()), label, {});
    }
    checkSettings(report);
    Size ofUsers;
    Size wantedByUsers;
    for (const auto user : report.getUsers()) {
      expectEqual("a user's use", Size::of(user.getUsed()),
                  model().usedBy(queue, label, str(user.getName())));
      expectEqual("a user has a limit", user.hasLimit(), model().rules.limitsUsers(queue));
      expect(Size::of(user.getLimit()).fitsIn(share.max) && user.getApps() > 0 &&
                 user.getWaitingApps() <= std::min(user.getApps(), report.getWaitingApps()),
             "queue {} reports wrong figures for a user", queue);
      checkUserLimit(queue, label, user);
      ofUsers += Size::of(user.getUsed());
      wantedByUsers += Size::of(user.getWaiting());
    }
    if (!report.getIsParent()) {
      expectEqual("the use of a queue's users", ofUsers, Size::of(report.getUsed()));
      expectEqual("what a queue's users wait for", wantedByUsers, backlog.size);
    }
  }

  // An ask that waits alone for room reserves a node, if there are scraps for other work to take.
  void checkReserved(const std::string& label, const Size& reserved) const {
    const auto all = model().waiting(label);
    if (all.size() != 1 || run.plan.maximums || run.plan.userLimits || run.plan.userCaps ||
        run.plan.rounding || run.placementsPaused || !model().entries.empty()) {
      return;
    }
    const Model::Waiting& work = all.front();
    const auto ask = *work.ask.total;
    int64_t seats = 0;
    bool scraps = false;
    for (const auto& entry : model().nodes) {
      const Model::Node& node = entry.second;
      const auto isMaster = [](const auto& each) { return each.container->getHoldsMaster(); };
      seats += model().accepts(work, node) ? model().roomOn(node, work.ask, isMaster) : 0;
      scraps = scraps || (node.label == label && node.offers() && Size{1, 1}.fitsIn(node.unused()));
    }
    // What preemption claims for it is not reported.
    const bool mayClaim =
        run.plan.preemptUsers || run.plan.loans ||
        (run.plan.preemption && model().usedBy(work.app.queue, label) != model().usedBy("", label));
    if (reserved != Size() || (scraps && !mayClaim && work.app.active == Model::Active::kYes &&
                               !ask.hasGroup() && !work.ask.namesPlaces() &&
                               seats >= work.ask.atOnce() && roomFor(work) < work.ask.atOnce())) {
      expectEqual("what is reserved", reserved, work.ask.size * work.ask.atOnce());
    }
  }

  // It is where the user would be stopped, which lies between the limit's bounds.
  void checkUserLimit(const std::string& queue, const std::string& label,
                      wire::QueueReport::User::Reader user) const {
    const Share& share = model().shares(label).at(queue);
    const Size& total = model().total(label);
    if (!user.hasLimit() || share.roundingError > 0 || total == Size()) {
      return;
    }
    const auto limit = model().userLimit({.user = str(user.getName()), .queue = queue}, label);
    const auto memory = static_cast<double>(user.getLimit().getMemoryMib());
    const auto most = static_cast<double>(share.max.memory);
    expect(memory + 1 >= std::min(most, limit.least) && memory <= limit.most + 1,
           "a user's limit in queue {} is not {} MiB", queue, memory);
  }

  void checkSettings(wire::QueueReport::Reader report) const {
    const std::string queue = str(report.getPath());
    const auto rules = model().rules.settings(queue);
    const auto limits = report.getLimits();
    expect(
        report.getStopped() == rules.getStopped() &&
            report.getIsParent() == (model().rules.hasOwnSettings(queue) && rules.getIsParent()) &&
            limits.getMaxApps() == rules.getMaxApps() &&
            limits.getMaxAppsPerUser() == rules.getMaxAppsPerUser() &&
            (limits.getMaxRunningApps() < 0 ? INT32_MAX : limits.getMaxRunningApps()) ==
                model().rules.maxRunningApps(queue) &&
            limits.getMinUserShare() == rules.getMinUserShare() &&
            limits.getUserLimitFactor() == rules.getUserLimitFactor(),
        "queue {} reports settings that it does not have", queue);
  }

  void checkOverview(wire::Overview::Reader overview) const {
    const Backlog backlog = backlogOf("", std::nullopt);
    expectEqual("all that waits", Size::of(overview.getWaiting()), backlog.size);
    expectEqual("all waiting containers", overview.getWaitingContainers(), backlog.containers);
    expect((overview.getReservedContainers() == 0) == (Size::of(overview.getReserved()) == Size()),
           "the overview's reservations disagree");
    const auto lent = strings(model().rules.policy().getLentLabels());
    checkLargestFit(Size::of(overview.getLargestFit()), "", lent);
  }

  void checkLargestFit(const Size& fit, const std::string& label,
                       const std::vector<std::string>& lent) const {
    bool isReal = fit == Size();
    bool anyRoom = false;
    for (const auto& [name, node] : model().nodes) {
      const bool isOwn = node.offers() && node.label == label;
      const bool isLent = node.offers() && std::ranges::count(lent, node.label) > 0;
      isReal = isReal || ((isOwn || isLent) && fit.fitsIn(node.unused()));
      anyRoom = anyRoom || (isOwn && node.onlyUser.empty() && Size{1, 1}.fitsIn(node.unused()));
    }
    const bool mayBeKept = backlogOf("", std::nullopt).containers > 0 || !model().entries.empty();
    expect(isReal && (mayBeKept || !anyRoom || fit != Size()),
           "the largest free slot for label '{}' is not {}", label, fit.text());
  }

  void checkHeadroom(wire::AppHeadroom::Reader answer) const {
    const auto found = model().apps.find(answer.getApp().getNumber());
    if (found == model().apps.end() || found->second.removed) {
      return;
    }
    const std::string& queue = found->second.queue;
    const std::string label =
        found->second.workerLabel.value_or(str(model().rules.settings(queue).getDefaultLabel()));
    Size room = model().total(label) - model().usedBy("", label);
    for (const std::string& level : lineage(queue)) {
      const Size left = model().shares(label).at(level).max - model().usedBy(level, label);
      for (const size_t axis : Size::kAxes) {
        room[axis] = std::max<int64_t>(0, std::min(room[axis], left[axis]));
      }
    }
    const Size underCaps = model().leftUnderCaps(found->second.user);
    for (const size_t axis : Size::kAxes) {
      room[axis] = std::max<int64_t>(0, std::min(room[axis], underCaps[axis]));
    }
    const bool mayBeLess = run.plan.userCaps && (!run.calm || run.plan.labels);
    const Size headroom = Size::of(answer.getHeadroom());
    if (!headroom.fitsIn(room) || (model().waiting(label).empty() && !run.plan.rounding &&
                                   !mayBeLess && !model().rules.limitsUsers(queue))) {
      expectEqual("a master's headroom", headroom, room);
    }
  }

  static bool isAboutStarting(std::string_view cause) {
    return cause.ends_with("running_apps") || cause.ends_with("master_share");
  }

  void checkWhy(uint32_t number, wire::Explanation::Reader answer) const {
    const auto cause = view(answer.getCause());
    const auto found = model().apps.find(number);
    if (found == model().apps.end() || found->second.removed ||
        found->second.active == Model::Active::kMaybe) {
      return;
    }
    const Model::App& app = found->second;
    const auto first =
        std::ranges::find_if(app.asks, [](const auto& ask) { return ask.second.count > 0; });
    if (app.active == Model::Active::kNo) {
      expect(isAboutStarting(cause) && mentions(view(answer.getText()), "limit"),
             "an application that may not start waits for '{}'", cause);
      const std::string limit = model().countLimitOn(app, Model::Active::kYes);
      if (!limit.empty() && limit == model().countLimitOn(app, Model::Active::kMaybe)) {
        expectEqual("why an application may not start", cause, limit);
      }
    } else if (first == app.asks.end()) {
      expectEqual("why an application with no asks waits", cause, "none");
    } else {
      checkWhyItWaits({app, first->second}, cause, view(answer.getText()));
    }
  }

  void checkWhyItWaits(const Model::Waiting& work, std::string_view cause,
                       std::string_view text) const {
    const std::string& queue = work.app.queue;
    const std::string& label = work.ask.label;
    const bool atMaximum = model().roomUnderMaximums(work) < work.ask.atOnce();
    bool right = false;
    if (cause == "preempting") {
      right = run.plan.preemption && mentions(text, "taken back on");
    } else if (cause == "queue_max") {
      right = (run.plan.holdsNoSpace() ? atMaximum : model().hasMaximum(queue, label)) &&
              mentions(text, "would pass its maximum of") && mentions(text, "max)");
    } else if (cause == "user_limit") {
      right = model().rules.limitsUsers(queue) &&
              (work.ask.grows ? mentions(text, work.app.user + " uses ")
                              : text.starts_with(work.app.user + " uses "));
    } else if (cause == "user_cap") {
      right = model().sureRoomUnderCaps(work) < work.ask.count && mentions(text, work.app.user);
    } else if (cause == "calendar") {
      right = std::ranges::any_of(model().entries, [&](const auto& entry) {
        return mentions(text, fmt::format("calendar entry {} ", entry.first));
      });
    } else if (cause == "locality_wait") {
      right = work.ask.namesPlaces();
    } else if (cause == "no_room" || cause == "constraints" || cause == "busy") {
      // Until the scheduler's next tick, an ask that holds space may not have seen other room.
      right = !run.plan.holdsNoSpace() || (cause == "no_room" && roomFor(work) == 0);
    }
    expect(right && (!atMaximum || cause == "queue_max" || cause == "preempting"),
           "application {} is wrongly said to wait for '{}': {}", work.app.id.number, cause, text);
    expect(model().roomUnderCaps(work) >= work.ask.atOnce() || cause == "user_cap" ||
               cause == "queue_max" || cause == "preempting",
           "application {} is at its user's cap, and is said to wait for '{}'", work.app.id.number,
           cause);
    expectEqual("an explanation names a growth", mentions(text, " waits to grow by "),
                work.ask.grows.has_value());
    checkAdvice(work, text);
  }

  void checkAdvice(const Model::Waiting& work, std::string_view text) const {
    const std::string& label = work.ask.label;
    const bool othersRun = model().usedBy(work.app.queue, label) != model().usedBy("", label);
    expect(!mentions(text, "preempted for it") || othersRun, "there is nothing to preempt");
    expect(!mentions(text, "largest free slot") || mentions(text, ", on node-"),
           "no node is named");
    expect(!mentions(text, "no node is large enough") ||
               std::ranges::none_of(model().nodes,
                                    [&](const auto& node) {
                                      return model().accepts(work, node.second) &&
                                             work.ask.size.fitsIn(node.second.capacity);
                                    }) ||
               work.ask.total->hasGroup(),
           "a node is large enough");
    if (!run.plan.preemption && othersRun && mentions(text, "has room for")) {
      expect(mentions(text, "preemption is off"), "nothing says why no room is made");
    }
    expect(!mentions(text, "preemption is off") || !run.plan.preemption, "preemption is not off");
    expect(!mentions(text, "space for it on") || run.mayReserve, "there is no reservation");
  }

  [[nodiscard]] int64_t roomFor(const Model::Waiting& work) const {
    int64_t room = 0;
    for (const auto& [name, node] : model().nodes) {
      room += model().accepts(work, node) ? model().roomOn(node, work.ask) : 0;
    }
    return room;
  }

  void checkDryRun(const Model::App& app, wire::Explanation::Reader answer) const {
    const auto cause = view(answer.getCause());
    const std::string text = str(answer.getText());
    if (isAboutStarting(cause)) {
      expect(app.master || !model().countLimitOn(app, Model::Active::kMaybe).empty(),
             "a dry run met a limit that is not reached: {}", text);
      return;
    }
    expect(model().countLimitOn(app, Model::Active::kYes).empty(), "a dry run passed a limit");
    if (app.asks.empty() || !model().shares("").contains(app.queue)) {
      return;
    }
    const Model::Waiting work{app, app.asks.begin()->second};
    const Model::Ask& ask = work.ask;
    int64_t most = std::min(
        {ask.count, roomFor(work), model().roomUnderMaximums(work), model().roomUnderCaps(work)});
    most = most < ask.atOnce() ? 0 : most;
    const bool alone = std::ranges::all_of(model().apps,
                                           [&](const auto& other) {
                                             return other.second.active == Model::Active::kYes;
                                           }) &&
                       (run.plan.holdsNoSpace() || model().waiting(ask.label).empty());
    const int64_t placed = std::stoll(text);
    const bool hasBorrowed = run.plan.loans && ask.label.empty() && placed > most;
    if (hasBorrowed) {
      expect(placed <= std::min(ask.count, model().roomUnderCaps(work)) && !ask.total->getGang(),
             "a dry run borrows too much: {}", text);
    } else if (placed > most || (alone && model().entries.empty() &&
                                 model().sureRoomUnderCaps(work) >= most && !ask.namesPlaces() &&
                                 !ask.total->hasGroup() && !model().rules.limitsUsers(app.queue))) {
      expectEqual("containers that a dry run starts", placed, most);
    }
    expect((cause == "none") == (placed == ask.count) && mentions(text, "'" + app.queue + "'") &&
               (placed == 0 || mentions(text, " on node-")),
           "a dry run is wrongly explained by '{}': {}", cause, text);
  }

  std::map<uint32_t, Message> questions_;                      // By call.
  std::vector<std::pair<std::string, std::string>> warnings_;  // Each victim's queue and label.
};

}  // namespace

std::unique_ptr<Check> checkSchedulerReports(Run& run) {
  return std::make_unique<SchedulerReportCheck>(run);
}

}  // namespace heddle::explorer
