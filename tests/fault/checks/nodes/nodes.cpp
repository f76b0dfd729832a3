// Nodes are offered, closed, quarantined and given up when they should be, and reported as they
// are.
#include "actors/model/node_faults.hpp"
#include "tests/fault/checks/check.hpp"

namespace heddle::explorer {
namespace {

class NodeCheck final : public Check {
public:
  using Check::Check;

private:
  using NodeState = wire::NodeState;

  // What the present manager has seen of a node.
  struct History {
    Duration since{};            // When it took its present state.
    bool fromRunning = false;    // It was running before that.
    int64_t failedLaunches = 0;  // At least as many as the manager has counted in a row.
    int64_t surelyFailed = 0;    // And at most as many.
    bool returns = false;        // It was surely suspect when it last registered.
    bool dueQuarantine = false;
    bool resumed = false;  // Since it took its present state.
  };

  void onManagerStart() override {
    nodes_.clear();
    lastReturn_.reset();
  }

  void onManagerInput(Who peer, Received message) override {
    const std::string name = str(peer.getName());
    if (message.isResumeNode()) {
      History& history = nodes_[str(message.getResumeNode())];
      history.resumed = true;
      history.surelyFailed = 0;
    } else if (peer.getRole() != wire::Role::NODE || peer.hasOrigin()) {
      return;  // Only a gateway is given an origin.

    } else if (message.isRegisterNode()) {
      const auto containers = message.getRegisterNode().getContainers();
      expect(!run.expectsEmptyNodes || containers.size() == 0,
             "{} remembers an end that was stored", name);
      const auto known = model().nodes.find(name);
      nodes_[name].returns = run.synchronised && known != model().nodes.end() &&
                             known->second.state == NodeState::SUSPECT;
      lastRegistration_ = run.now();
      nodes_[name].failedLaunches += containers.size() * run.plan.failuresToQuarantine;
    } else if (message.isContainerEnded()) {
      onEnded(name, message.getContainerEnded().getExit());
    } else if (message.isClosed()) {
      expect(!run.calm, "{} lost its connection for no reason", name);
    }
  }

  void onEnded(const std::string& name, wire::Exit::Reader exit) {
    History& history = nodes_[name];
    // With these faults, a message that arrives may be dropped as late or repeated.
    const bool isHeard = run.synchronised && !run.plan.networkFaults && !run.plan.storeFaults &&
                         !run.plan.processFaults && model().nodes.contains(name) &&
                         model().nodes.at(name).offers();
    if (wasCutShortByNode(exit)) {
      history.failedLaunches += run.plan.failuresToQuarantine;
    } else if (exit.getReason() == wire::ExitReason::NODE_FAILED) {
      ++history.failedLaunches;
      if (isHeard && mayQuarantine(model().nodes.at(name))) {
        history.dueQuarantine = ++history.surelyFailed >= run.plan.failuresToQuarantine;
      }
    } else {
      history.surelyFailed = 0;
      history.failedLaunches = isHeard ? 0 : history.failedLaunches;
    }
  }

  // Of so few nodes only one may be, and never the last that works.
  [[nodiscard]] bool mayQuarantine(const Model::Node& node) const {
    int64_t others = 0;
    int64_t working = 0;
    for (const auto& [name, other] : model().nodes) {
      others += &other != &node && other.label == node.label ? 1 : 0;
      working += &other != &node && other.label == node.label && other.offers() ? 1 : 0;
    }
    return others > 0 && working == others;
  }

  void onSchedulerInput(Received message) override {
    if (!message.isOfferNode()) {
      return;
    }
    const std::string name = str(message.getOfferNode().getSpec().getName());
    const NodeState state = message.getOfferNode().getState();
    const auto known = model().nodes.find(name);
    History& history = nodes_[name];
    if (known != model().nodes.end()) {
      if (known->second.state == state) {
        return;
      }
      checkChange(known->second, state, history);
      if (known->second.state == NodeState::SUSPECT && state != NodeState::LOST &&
          state != NodeState::STOPPED && std::exchange(history.returns, false)) {
        lastReturn_ = run.now();
      }
    }
    history.since = run.now();
    history.fromRunning = known != model().nodes.end() && known->second.offers();
    history.resumed = history.resumed && state == NodeState::QUARANTINED;
    history.dueQuarantine = false;
  }

  void checkChange(const Model::Node& node, NodeState next, const History& history) const {
    const Duration lasted = run.now() - history.since;
    expect(!run.calm || (next != NodeState::SUSPECT && next != NodeState::LOST),
           "{} was suspected for no reason", node.name);
    const Duration silentBefore = (run.actsLarge ? 8 : 6) * kTick;  // It was suspected.
    expect(next != NodeState::LOST || lasted >= kNodeTimeout - silentBefore,
           "{} was given up early", node.name);
    expect(next != NodeState::LOST || !run.actsLarge || !lastReturn_ ||
               run.now() - *lastReturn_ > 4 * kTick || lasted > 8 * kNodeTimeout,
           "{} was given up while others were still returning", node.name);
    if (node.offers() && next == NodeState::QUARANTINED) {
      expect(history.failedLaunches >= run.plan.failuresToQuarantine, "{} was quarantined early",
             node.name);
      const auto countIn = [&](NodeState state) {
        return std::ranges::count_if(model().nodes, [&](const auto& other) {
          return other.second.label == node.label && other.second.state == state;
        });
      };
      expect(countIn(NodeState::QUARANTINED) == 0 && countIn(NodeState::RUNNING) > 1,
             "{} is one node too many in quarantine", node.name);
    }
    if (node.state == NodeState::QUARANTINED && next == NodeState::RUNNING) {
      expect(!history.fromRunning || history.resumed || lasted >= kQuarantine - kTick,
             "{} left its quarantine early", node.name);
    }
  }

  void poll() override {
    if (!run.synchronised) {
      return;
    }
    for (const auto& [name, node] : model().nodes) {
      const History& history = nodes_[name];
      const Record stored = run.stored(keys::node(name));
      const Duration lasted = run.now() - history.since;
      expect(!history.dueQuarantine, "{} goes on failing launches, and is not quarantined", name);
      expect(node.state != NodeState::QUARANTINED || lasted <= kQuarantine + kTick,
             "{} is kept in quarantine", name);
      expect(node.state != NodeState::SUSPECT || lasted <= kNodeTimeout + 2 * kTick ||
                 (run.actsLarge && run.now() - lastRegistration_ <= 7 * kTick),
             "{} is silent, and is not given up", name);
      const NodeState onDisk = stored ? stored->getNode().getState() : NodeState::DRAINED;
      expect(node.gone() ? onDisk == node.state : onDisk <= NodeState::SUSPECT,
             "{} is {}, and stored as {}", name, nameOf(node.state), nameOf(onDisk));
      if (stored && !node.gone() && node.state != NodeState::SUSPECT) {
        const bool drains = node.state == NodeState::DRAINING || node.state == NodeState::DRAINED;
        expectEqual("a node is closed by a drain", drains,
                    stored->getNode().hasDrain() || model().isDrainedByEntry(node));
        if (const auto ill = run.illSince.find(name); run.calm && ill != run.illSince.end()) {
          expect(!node.offers() || run.now() < ill->second + Duration(100),
                 "{} is ill, and takes work", name);
        }
      }
    }
  }

  OnAnswer judge(Who /*user*/, Received request) override {
    if (request.isAwaitNode()) {
      return answered(wire::Message::DONE, [this, name = str(request.getAwaitNode())](Received) {
        expect(static_cast<bool>(run.stored(keys::node(name))), "{} was said to run before it did",
               name);
      });
    }
    if (request.isGetNode()) {
      return judgeOneNode(str(request.getGetNode()));
    }
    if (!request.isListNodes()) {
      return {};
    }
    std::vector<std::pair<Model::Node, int64_t>> listed;  // With its containers.
    for (const auto& entry : model().nodes) {
      if (entry.first > view(request.getListNodes())) {
        listed.emplace_back(asListed(entry.second),
                            model().count([&](const Model::Allocation& each) {
                              return each.node == &entry.second;
                            }));
      }
    }
    return answered(wire::Message::NODES, [this, listed](Received answer) {
      expectEqual("nodes listed", answer.getNodes().size(), listed.size());
      for (unsigned index = 0; index < answer.getNodes().size() && index < listed.size(); ++index) {
        checkReport(answer.getNodes()[index], listed[index].first, listed[index].second);
      }
    });
  }

  // A listing leaves out the room that is kept for resizes under way.
  [[nodiscard]] Model::Node asListed(const Model::Node& node) const {
    Model::Node listed = node;
    listed.used = model().sumInForce([&](const auto& each) { return each.node == &node; });
    return listed;
  }

  OnAnswer judgeOneNode(const std::string& name) {
    const auto found = model().nodes.find(name);
    if (found == model().nodes.end()) {
      return refused("there is no such node", kNotFound);
    }
    const int64_t containers =
        model().count([&](const Model::Allocation& each) { return each.node == &found->second; });
    return answered(wire::Message::NODE,
                    [this, node = asListed(found->second), containers](Received answer) {
                      checkReport(answer.getNode(), node, containers);
                    });
  }

  void checkReport(wire::NodeReport::Reader report, const Model::Node& node,
                   int64_t containers) const {
    expectEqual("a node's name", view(report.getSpec().getName()), node.name);
    NodeState state = node.state;
    if (state == NodeState::DRAINING || state == NodeState::DRAINED) {
      state = containers > 0 ? NodeState::DRAINING : NodeState::DRAINED;
    }
    expectEqual("a node's state", report.getState(), state);
    expect(state <= NodeState::STOPPED || report.getNote().size() > 0,
           "{} does not say why it is closed", node.name);
    expect(state != NodeState::RUNNING || report.getNote().size() == 0 ||
               mentions(view(report.getNote()), "cannot be killed"),
           "{} has a note for no reason", node.name);
    if (state != NodeState::SUSPECT) {  // Masters may have named containers that it has yet to.
      expectEqual("a node's use", Size::of(report.getUsed()), node.used);
      expectEqual("a node's containers", report.getContainers(), containers);
    }
  }

  std::map<std::string, History> nodes_;
  std::optional<Duration> lastReturn_;
  Duration lastRegistration_{};
};

}  // namespace

std::unique_ptr<Check> checkNodes(Run& run) {
  return std::make_unique<NodeCheck>(run);
}

}  // namespace heddle::explorer
