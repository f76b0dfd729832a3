#include "actors/manager/handlers/node_handler.hpp"

#include "actors/model/store_keys.hpp"
#include "actors/model/text.hpp"

namespace heddle::manager {
namespace {

constexpr int64_t kSuspectTicks = 5;

bool isOwn(wire::ContainerReport::Reader report, std::string_view node) {
  const auto container = report.getContainer();
  return view(container.getNode()) == node && Resources::from(container.getSize()).isValidSize() &&
         sizeInBytes(report) <= 8 * limits::kDiagnosticsBytes;
}

bool isValid(wire::RegisterNode::Reader request, std::string_view name) {
  for (const auto report : request.getContainers()) {
    if (!isOwn(report, name)) {
      return false;
    }
  }
  const auto spec = request.getSpec();
  return view(spec.getName()) == name && isPlainName(view(spec.getRack())) &&
         (spec.getLabel().size() == 0 || isPlainName(view(spec.getLabel()))) &&
         sizeInBytes(spec) <= 4 * limits::kKib && Resources::from(spec.getCapacity()).isValidSize();
}

}  // namespace

void NodeHandler::resume() {
  for (auto& [name, node] : cluster_.nodes) {
    noteSize(node);
    announce(node);
  }
}

void NodeHandler::receive(Address from, Who who, Received message) {
  const auto name = view(who.getName());
  if (message.isRegisterNode()) {
    registerNode(from, who, message.getRegisterNode());
    return;
  }
  Node* node = cluster_.findNode(name);
  if (node == nullptr || node->agent != from) {
    return;
  }
  node->silentTicks = message.isContainerEnded() ? -1 : 0;  // It may skip its next heartbeat.
  if (message.isClosed()) {
    suspect(*node, view(message.getClosed()));
  } else if (message.isContainerEnded() && isOwn(message.getContainerEnded(), name)) {
    onEnded(*node, message.getContainerEnded());
  } else if (message.isContainerChanged() && isOwn(message.getContainerChanged(), name)) {
    containers_.reportChanged(*node, message.getContainerChanged());
  } else if (message.isHealthProblem()) {
    node->healthProblem = clipped(view(message.getHealthProblem()));
    review(*node);
  }
}

void NodeHandler::registerNode(Address from, Who who, wire::RegisterNode::Reader request) {
  const auto name = view(who.getName());
  if (!isValid(request, name) || !isWithinLimits(request.getSpec())) {
    const std::string reason = fmt::format(
        "the registration names another node, has a bad rack, label or size, or would "
        "give the cluster more than {} labels or {} kinds of resource",
        limits::kLabels, limits::kResourceKinds);
    cluster_.audit(who, "refuse", "registerNode", reason);
    cluster_.exchange.send(from, refusal(0, reason));
    cluster_.exchange.hangUp(from);
    return;
  }
  // A registration can arrive late, on a connection that the node has given up. Its list is old.
  if (Address& newest = newestConnections_[std::string(name)];
      std::exchange(newest, std::max(newest, from)) > from) {
    cluster_.exchange.hangUp(from);
    return;
  }
  const Node* known = cluster_.findNode(name);
  if ((known == nullptr || known->gone()) && request.getContainers().size() > 0) {
    cluster_.exchange.send(from, [](Draft out) { out.setNodeStale(); });
    return;
  }
  Node& node = cluster_.addNode(name);
  if (node.agent == from) {
    return;
  }
  suspect(node, "it connected again");
  const Owned<wire::NodeSpec> spec(request.getSpec());
  const bool changed = node.spec && spec.bytes() != node.spec.bytes();
  const bool news = node.gone() || changed;
  node.spec = spec;
  noteSize(node);
  if (changed) {  // Its former size may have been the last of its kind.
    cluster_.nodeSizes.clear();
    for (const auto& entry : cluster_.nodes) {
      noteSize(entry.second);
    }
  }
  node.keeperVersion = request.getKeeperVersion();
  node.agent = from;
  node.healthProblem = clipped(view(request.getHealthProblem()));
  node.silentTicks = 0;
  announce(node);  // What it is, though not yet that it offers.
  advance(kNodeTransitions, node.state, NodeEvent::kRegistered);
  if (news) {
    save(node);
  }
  cluster_.exchange.send(from, [](Draft out) { out.setNodeRegistered(); });
  containers_.reconcile(node, judgeFaults(node, request)->getContainers());
  announce(
      node);  // Only now, so that the scheduler knows what is in use before it offers the rest.
  cluster_.log(Level::kInfo, "{} registered with {} and {}", name,
               Resources::from(spec->getCapacity()).text(),
               counted(node.containers.size(), "container"));
}

void NodeHandler::suspect(Node& node, std::string_view why) {
  if (advance(kNodeTransitions, node.state, NodeEvent::kWentQuiet)) {
    cluster_.exchange.hangUp(std::exchange(node.agent, Address::kNobody));
    announce(node);
    cluster_.log(Level::kWarning, "{} is suspect: {}", view(node.spec->getName()), why);
  }
}

void NodeHandler::retire(Node& node) {
  suspect(node, "it is being stopped");
  giveUp(node, NodeEvent::kRetired, fmt::format("{} was stopped", view(node.spec->getName())));
}

void NodeHandler::giveUp(Node& node, NodeEvent event, const std::string& why) {
  if (advance(kNodeTransitions, node.state, event)) {
    cluster_.log(Level::kWarning, "{}; giving up {}", why,
                 counted(node.containers.size(), "container"));
    containers_.abandon(node, why);
    save(node);
    announce(node);
  }
}

bool NodeHandler::isWithinLimits(wire::NodeSpec::Reader spec) const {
  std::set<std::string> labels = labels_;
  labels.insert(str(spec.getLabel()));
  Resources kinds = Resources::from(spec.getCapacity());
  kinds.named.insert(kinds_.named.begin(), kinds_.named.end());
  return kinds.named.size() <= limits::kResourceKinds && labels.size() <= limits::kLabels + 1;
}

void NodeHandler::noteSize(const Node& node) {
  const Resources capacity = Resources::from(node.spec->getCapacity());
  cluster_.nodeSizes.emplace(str(node.spec->getLabel()), capacity);
  labels_.insert(str(node.spec->getLabel()));
  kinds_.named.insert(capacity.named.begin(), capacity.named.end());
}

void NodeHandler::announce(Node& node) {
  node.announced = node.standing();
  cluster_.changedNodes.insert(str(node.spec->getName()));
  cluster_.exchange.send(Address::kScheduler, [&](Draft out) {
    out.initOfferNode().setSpec(*node.spec);
    out.getOfferNode().setState(node.announced);
  });
}

void NodeHandler::save(const Node& node) {
  cluster_.journal.put(keys::node(view(node.spec->getName())), [&](auto out) {
    node.write(out.initNode());
    out.getNode().setState(node.state);
  });
}

void NodeHandler::tick() {
  const int64_t timeout = cluster_.timeouts().getNodeSeconds();
  const auto quarantine = cluster_.config->getQuarantine();
  const int64_t longestQuarantine = quarantine.getMaxShare() > 0 ? quarantine.getSeconds() : 0;
  for (auto& [name, node] : cluster_.nodes) {
    node.quarantineTicks = std::min(node.quarantineTicks, longestQuarantine);  // After a reload.
    tickStanding(node);
    if (node.gone() || ++node.silentTicks <= std::min(kSuspectTicks, timeout)) {
      continue;
    }
    suspect(node, "it has gone silent");
    if (node.silentTicks > timeout) {
      giveUp(node, NodeEvent::kExpired, fmt::format("{} was silent for {} s", name, timeout));
    }
  }
}

}  // namespace heddle::manager
