#include "actors/manager/handlers/node_handler.hpp"

#include <algorithm>
#include <utility>

#include "actors/core/heartbeat.hpp"
#include "actors/manager/handlers/master_by_node.hpp"
#include "actors/manager/inbox.hpp"
#include "actors/model/gpus.hpp"
#include "actors/model/text.hpp"

namespace heddle::manager {
namespace {

// It lists all its GPUs or none, and counts them whole.
bool listsSoundGpus(wire::NodeSpec::Reader spec) {
  const Resources capacity = Resources::from(spec.getCapacity());
  const auto count = static_cast<int64_t>(spec.getGpus().size());
  bool sound = count == 0 || (count == capacity.get(kGpu) && count <= limits::kGpus);
  for (const auto gpu : spec.getGpus()) {
    sound = sound && (gpu.getType().size() == 0 || isGpuType(view(gpu.getType())));
  }
  return sound && capacity == withWholeGpus(capacity);
}

bool isValid(wire::RegisterNode::Reader request, std::string_view name) {
  for (const auto report : request.getContainers()) {
    if (!isSoundReportOf(name, report)) {
      return false;
    }
  }
  const auto spec = request.getSpec();
  return view(spec.getName()) == name && isPlainName(view(spec.getRack())) &&
         (spec.getLabel().size() == 0 || isPlainName(view(spec.getLabel()))) &&
         sizeInBytes(spec) <= 16 * limits::kKib &&
         Resources::from(spec.getCapacity()).isValidSize() && listsSoundGpus(spec);
}

}  // namespace

bool isSoundReportOf(std::string_view node, wire::ContainerReport::Reader report) {
  const auto container = report.getContainer();
  return view(container.getNode()) == node && Resources::from(container.getSize()).isValidSize() &&
         sizeInBytes(report) <= 8 * limits::kDiagnosticsBytes;
}

void NodeHandler::receive(Address from, Who who, Received message) {
  const auto name = view(who.getName());
  const Node* node = registeredOn(from, name);
  if (node != nullptr) {
    // A node that reports an end may skip its next heartbeat.
    NodeTable::live(*node).heardAt =
        cluster_.nodes().ticks() + (message.isContainerEnded() ? 1 : 0);
  }
  switch (kindIn<FromNode>(message)) {
    case FromNode::REGISTER_NODE: registerNode(from, who, message.getRegisterNode()); break;
    case FromNode::HEARTBEAT:
    case FromNode::HEARTBEAT_INTERVAL:
      if (node != nullptr) {
        lifecycles_.nodes.onHeartbeat(*node, intervalIn(message));
      }
      break;
    case FromNode::CONTAINER_ENDED:
      if (node != nullptr && isSoundReportOf(name, message.getContainerEnded())) {
        lifecycles_.nodes.onContainerEnded(*node, message.getContainerEnded());
      }
      break;
    case FromNode::CONTAINER_CHANGED:
      if (node != nullptr && isSoundReportOf(name, message.getContainerChanged())) {
        lifecycles_.containers.reportChanged(*node, message.getContainerChanged());
      }
      break;
    case FromNode::HEALTH_PROBLEM:
      if (node != nullptr) {
        lifecycles_.nodes.setHealthProblem(*node, view(message.getHealthProblem()));
      }
      break;
    case FromNode::ABILITIES:
      if (node != nullptr) {
        lifecycles_.nodes.setAbilities(*node, abilitiesIn(message.getAbilities()));
      }
      break;
    case FromNode::GET_INFO:  // Its gateway sends browsers on to the console.
      cluster_.outbox().send(from, [&](Draft out) {
        out.setCall(message.getCall());
        out.initInfo().setHttpUrl(cluster_.settings().httpUrl);
      });
      return;
    case FromNode::FOR_MASTER:
      serveMasterByNode(cluster_, lifecycles_, from, name, message);
      return;
  }
  // At each registration too, since the managers' addresses or certificate may have changed.
  if (who.hasSerial() && (message.isRegisterNode() || cluster_.credentials().isDue(who))) {
    sendCredential(from, who);
  }
}

void NodeHandler::answerHeartbeat(Address from, Who who) {
  const int64_t interval = lifecycles_.nodes.proposedInterval();
  const bool stretches = interval > 1 && registeredOn(from, view(who.getName())) != nullptr;
  cluster_.outbox().send(from, heartbeatEvery(stretches ? interval : 1));
}

void NodeHandler::onClosed(Address from, Who who, std::string_view why) {
  if (const Node* node = registeredOn(from, view(who.getName()))) {
    NodeTable::live(*node).heardAt = cluster_.nodes().ticks();
    lifecycles_.nodes.suspect(*node, fmt::format("its connection ended ({})", why));
  }
}

void NodeHandler::forgetRemoved(const std::vector<const Node*>& changed) {
  for (const Node* node : changed) {
    if (!node->removed) {
      continue;
    }
    if (const auto entry = newestConnections_.extract(std::string(node->name()))) {
      newestForgotten_ = std::max(newestForgotten_, entry.mapped());
    }
  }
}

const Node* NodeHandler::registeredOn(Address from, std::string_view name) const {
  const Node* node = cluster_.nodes().find(name);
  return node != nullptr && node->agent == from ? node : nullptr;
}

void NodeHandler::registerNode(Address from, Who who, wire::RegisterNode::Reader request) {
  Outbox& outbox = cluster_.outbox();
  const auto name = view(who.getName());
  if (!isValid(request, name) || !cluster_.nodes().census().hasRoomFor(request.getSpec())) {
    const std::string reason = fmt::format(
        "the registration names another node, has a bad rack, label or size, or would "
        "give the cluster more than {} labels or {} kinds of resource; 'heddle admin remove' frees "
        "those of nodes that have left",
        limits::kLabels, limits::kResourceKinds);
    outbox.audit(who, "refuse", "registerNode", reason);
    outbox.send(from, refusal(0, reason));
    outbox.hangUp(from);
    return;
  }
  // A registration can arrive late, on a connection that the node has given up. Its list is old.
  if (Address& newest =
          newestConnections_.try_emplace(std::string(name), newestForgotten_).first->second;
      std::exchange(newest, std::max(newest, from)) > from) {
    outbox.hangUp(from);
    return;
  }
  const Node* known = cluster_.nodes().find(name);
  if ((known == nullptr || known->gone()) && request.getContainers().size() > 0) {
    outbox.send(from, [](Draft out) { out.setNodeStale(); });
  } else if (known == nullptr || known->agent != from) {
    const bool isNewPlace =
        known == nullptr || known->spec->getRack() != request.getSpec().getRack();
    lifecycles_.resizes.beforeNodeRegisters(request.getSpec());
    lifecycles_.nodes.registerNode(from, request);
    if (lifecycles_.nodes.proposedInterval() > 1) {
      answerHeartbeat(from, who);  // So that a returning crowd does not beat every second.
    }
    if (isNewPlace) {
      lifecycles_.nodeRemoval.onNewPlace(*cluster_.nodes().find(name));
    }
  }
}

void NodeHandler::sendCredential(Address to, Who who) {
  const auto credential = cluster_.credentials().renew(who);
  cluster_.outbox().send(to, [&](Draft out) { out.setCredential(*credential); });
}

}  // namespace heddle::manager
