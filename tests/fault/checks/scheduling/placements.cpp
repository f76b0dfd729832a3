// Each placement was asked for, breaks no constraint or limit, and comes in its turn.
#include <cmath>

#include "tests/fault/checks/check.hpp"

namespace heddle::explorer {
namespace {

class PlacementCheck final : public Check {
public:
  using Check::Check;

private:
  void onSchedulerOutput(Received message) override {
    if (!message.isPlaced()) {
      return;
    }
    const auto container = message.getPlaced();
    const Model::App& app = model().apps.at(container.getId().getApp().getNumber());
    const Model::Waiting work{app,
                              app.asks.at({container.getPriority(), container.getRequestId()})};
    const Model::Node& node = model().nodes.at(str(container.getNode()));
    checkIsAsked(work, container);
    if (container.getBorrowed()) {
      return;  // loans.cpp judges it.
    }
    checkNode(work, node);
    if (container.getGangRank() == 0) {
      checkLimits(work);
    }
    if (run.plan.holdsNoSpace()) {
      checkTurn(work);
      checkChoiceOfNode(work, node);
    }
    usedNodes_.insert(node.name);
  }

  void onSchedulerSettled() override { expectEqual("members that a gang lacks", gangLeft_, 0); }

  void checkIsAsked(const Model::Waiting& work, wire::Container::Reader container) {
    const auto ask = *work.ask.total;
    expect(work.ask.count > 0, "more was placed than was asked for");
    expect(work.app.active != Model::Active::kNo,
           "application {} was started past a limit on applications or masters",
           work.app.id.number);
    expectEqual("a container's size", Size::of(container.getSize()), work.ask.size);
    checkGpus(container, gpuTypeIn(ask.getSize()));
    expectEqual("a container's attempt", container.getId().getAttempt(), work.app.attempt);
    expectEqual("a container's user", view(container.getUser()), work.app.user);
    expectEqual("a container's time limit", container.getTimeLimitMs(), ask.getTimeLimitMs());
    expectEqual("a container is a master's", container.getHoldsMaster(), ask.getForMaster());
    expectEqual("a container is in a group", container.hasGroup(), ask.hasGroup());
    if (gangLeft_ == 0) {
      expectEqual("a gang's size", container.getGangSize(), ask.getGang() ? work.ask.count : 0);
      gangLeft_ = container.getGangSize();
    }
    expectEqual("a rank in a gang", container.getGangRank(), container.getGangSize() - gangLeft_);
    gangLeft_ = std::max<int64_t>(0, gangLeft_ - 1);
  }

  void checkGpus(wire::Container::Reader container, const std::string& type) const {
    const Model::Node& node = model().nodes.at(str(container.getNode()));
    const Size size = Size::of(container.getSize());
    expectEqual("a container's type of GPU", gpuTypeIn(container.getSize()), type);
    expectEqual("the GPUs that were chosen", int64_t{std::popcount(container.getGpuMask())},
                node.gpuTypes.empty() ? 0 : size.devices());
    const auto taken = model().takenOfGpus(node);
    for (size_t gpu = 0; gpu < taken.size(); ++gpu) {
      expect(((container.getGpuMask() >> gpu) & 1U) == 0 ||
                 (taken[gpu] + std::min(size.gpus, kOneGpu) <= kOneGpu &&
                  (type.empty() || type == node.gpuTypes[gpu])),
             "GPU {} of {} has no room, or is of the wrong type", gpu, node.name);
    }
  }

  void checkNode(const Model::Waiting& work, const Model::Node& node) const {
    const Model::Ask& ask = work.ask;
    expect(model().accepts(work, node), "{} may not take what was placed on it", node.name);
    expect(model().roomOn(node, ask) > 0, "{} has no room for what was placed on it", node.name);
    // A reservation may be older than the adoption of others of its group.
    expect(work.app.adopted || model().suitsGroup(work, node), "{} breaks up a group", node.name);
    // Later, a reservation or a gap before one may take it further before its wait is over.
    if (ask.askedInStep == model().step && !ask.total->getGang() && !ask.total->getForMaster() &&
        ask.total->getTimeLimitMs() == 0 && ask.namesPlaces()) {
      expect(ask.hosts.empty() ? ask.racks.contains(node.rack) : ask.hosts.contains(node.name),
             "work went to {} without waiting for the places that it prefers", node.name);
    }
  }

  void checkLimits(const Model::Waiting& work) const {
    const Model::App& app = work.app;
    expect(model().roomUnderMaximums(work) >= work.ask.atOnce(), "queue {} passed a maximum",
           app.queue);
    // What a preemptor has claimed is its own, whatever its user has gained since.
    if (knowsUserLimit(work) && !run.plan.preemption) {
      const auto limit = model().userLimit(app, work.ask.label);
      expect(model().useOfUser(app, work.ask.label) <=
                 (run.plan.holdsNoSpace() && isCertain() ? limit.now : limit.most) + kEpsilon,
             "{} was given more while over their limit in {}", app.user, app.queue);
    }
  }

  [[nodiscard]] bool knowsUserLimit(const Model::Waiting& work) const {
    return model().rules.limitsUsers(work.app.queue) &&
           model().shares(work.ask.label).at(work.app.queue).roundingError == 0;
  }

  [[nodiscard]] bool isCertain() const {
    return std::ranges::none_of(
        model().apps, [](const auto& app) { return app.second.active == Model::Active::kMaybe; });
  }

  [[nodiscard]] bool hasRoom(const Model::Waiting& work, const Model::Node& node) const {
    return model().accepts(work, node) && model().roomOn(node, work.ask) > 0;
  }

  [[nodiscard]] bool couldBePlaced(const Model::Waiting& work) const {
    return work.app.active == Model::Active::kYes && model().roomUnderMaximums(work) > 0 &&
           model().sureRoomUnderCaps(work) > 0 &&
           (!model().rules.limitsUsers(work.app.queue) ||
            (knowsUserLimit(work) && isCertain() &&
             !model().isOverUserLimit(work.app, work.ask.label))) &&
           std::ranges::any_of(model().nodes,
                               [&](const auto& node) { return hasRoom(work, node.second); });
  }

  // Lower goes first: by a class, by a priority, and then by a load.
  using Rank = std::tuple<int, int64_t, double>;

  static bool goesBefore(Rank a, const Rank& b) {
    std::get<2>(a) += kEpsilon;
    return a < b;
  }

  [[nodiscard]] double loadOf(const Size& used, wire::Order order, const std::string& label) const {
    return order == wire::Order::FAIR ? static_cast<double>(used.memory)
                                      : used.dominantIn(model().total(label));
  }

  // The scheduler ranks by past use as it was up to a tenth of a second ago. While its clock may be
  // wrong, all that is known is that past use is not negative.
  enum class Bound : uint8_t { kLeast, kMost };

  [[nodiscard]] double pastOf(const Model::PastKey& key, Bound bound) const {
    if (run.plan.clockFaults) {
      return bound == Bound::kMost ? HUGE_VAL : 0;
    }
    const auto whole = static_cast<double>(model().total(std::get<0>(key)).memory);
    const double lag = 1e-3 + (whole * (1 - model().keptAfter(100)));
    return model().pastUseOf(key) + (bound == Bound::kMost ? lag : -lag);
  }

  [[nodiscard]] double standingOf(const Model::App& app, const std::string& label,
                                  Bound bound) const {
    return (model().useOfUser(app, label) + pastOf({label, app.queue, app.user}, bound)) /
           model().rules.userWeight(app.queue, app.user);
  }

  [[nodiscard]] Rank rankOf(const std::string& queue, const std::string& label, Bound bound) const {
    const Rules& rules = model().rules;
    const Share& share = model().shares(label).at(queue);
    const wire::Order order = rules.settings(parentPath(queue)).getShareBy();
    const int64_t priority = rules.hasOwnSettings(queue) ? -rules.settings(queue).getPriority() : 0;
    const double load = loadOf(model().usedBy(queue, label), order, label);
    if (const double minimum = loadOf(share.minimum, order, label); load < minimum) {
      return {0, priority, load / minimum};
    }
    const bool byGuarantee = order == wire::Order::FIFO;
    const double due = byGuarantee ? loadOf(share.guarantee, order, label) : share.weight;
    const double past =
        model().weighsHistory(parentPath(queue)) ? pastOf({label, queue, ""}, bound) : 0;
    if (due == 0) {
      return {3, priority, load + past};
    }
    return {byGuarantee && load >= due ? 2 : 1, priority, (load + past) / due};
  }

  [[nodiscard]] Rank rankOf(const Model::App& app, const std::string& label) const {
    const wire::Order order = model().rules.settings(app.queue).getOrder();
    const Size used = model().sum(
        [&](const Model::Allocation& each) { return each.app == &app && each.countsOn(label); });
    const bool byAge = order == wire::Order::FIFO || order == wire::Order::USERS;
    return {0, 0, byAge ? app.id.number : loadOf(used, order, label) / weightOf(app, used, label)};
  }

  [[nodiscard]] double weightOf(const Model::App& app, const Size& used,
                                const std::string& label) const {
    int64_t mib = used.memory;
    for (const auto& [key, ask] : app.asks) {
      mib += ask.label == label ? ask.count * ask.size.memory : 0;
    }
    return model().rules.settings(app.queue).getWeighSize() && mib > 0
               ? std::log2(static_cast<double>(mib + 1))
               : 1;
  }

  [[nodiscard]] bool goesBeforeInLeaf(const Model::App& a, const Model::App& b,
                                      const std::string& label) const {
    const int32_t precedence = model().precedenceOf(a);
    if (precedence != model().precedenceOf(b)) {
      return precedence > model().precedenceOf(b);
    }
    if (a.user == b.user) {
      return a.priority != b.priority ? a.priority > b.priority
                                      : goesBefore(rankOf(a, label), rankOf(b, label));
    }
    if (model().rules.settings(a.queue).getOrder() == wire::Order::USERS) {
      return standingOf(a, label, Bound::kMost) < standingOf(b, label, Bound::kLeast);
    }
    // Work that its user has put behind other work of theirs has no turn of its own.
    const bool isPutBehind = std::ranges::any_of(model().waiting(label), [&](const auto& other) {
      return other.app.queue == a.queue && other.app.user == a.user &&
             model().precedenceOf(other.app) == precedence && other.app.priority > a.priority;
    });
    return !isPutBehind && goesBefore(rankOf(a, label), rankOf(b, label));
  }

  [[nodiscard]] bool goesBefore(const Model::Waiting& a, const Model::Waiting& b) const {
    const std::string& label = a.ask.label;
    if (&a.app == &b.app) {
      return a.ask.total->getPriority() < b.ask.total->getPriority();
    }
    if (a.app.queue == b.app.queue) {
      return goesBeforeInLeaf(a.app, b.app, label);
    }
    const auto branchOf = [](std::string queue, const std::string& other) {
      while (!isUnder(other, parentPath(queue))) {
        queue = parentPath(queue);
      }
      return queue;
    };
    return goesBefore(rankOf(branchOf(a.app.queue, b.app.queue), label, Bound::kMost),
                      rankOf(branchOf(b.app.queue, a.app.queue), label, Bound::kLeast));
  }

  void checkTurn(const Model::Waiting& work) const {
    for (const Model::Waiting& other : model().waiting(work.ask.label)) {
      expect(!goesBefore(other, work) || !couldBePlaced(other),
             "application {} was served, though it was the turn of {}", work.app.id.number,
             other.app.id.number);
    }
  }

  void checkChoiceOfNode(const Model::Waiting& work, const Model::Node& chosen) const {
    if (run.schedulerIsLate && work.ask.count > 1 && usedNodes_.contains(chosen.name)) {
      return;  // A scheduler that has been held back places large asks in runs.
    }
    const bool packs = model().rules.settings(work.app.queue).getPack();
    for (const auto& [name, node] : model().nodes) {
      const bool better =
          packs ? node.arrival < chosen.arrival : node.unused().cores > chosen.unused().cores;
      expect(!better || !hasRoom(work, node), "work went to {}, and not to {}", chosen.name, name);
    }
  }

  int64_t gangLeft_ = 0;
  std::set<std::string> usedNodes_;
};

}  // namespace

std::unique_ptr<Check> checkPlacements(Run& run) {
  return std::make_unique<PlacementCheck>(run);
}

}  // namespace heddle::explorer
