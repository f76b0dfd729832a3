#include "actors/manager/admission.hpp"

#include <algorithm>
#include <optional>
#include <set>
#include <vector>

#include "actors/manager/lifecycle/feature_rules.hpp"
#include "actors/manager/node_facts.hpp"
#include "actors/model/error.hpp"
#include "actors/model/gpus.hpp"
#include "actors/model/needs.hpp"
#include "actors/model/text.hpp"
#include "actors/policy/admission.hpp"
#include "actors/policy/gpu_admission.hpp"
#include "actors/policy/labels.hpp"
#include "actors/policy/spec_checks.hpp"
#include "actors/policy/time_bounds.hpp"
#include "actors/policy/user_caps.hpp"

namespace heddle::manager {
namespace {

NodeFacts sizeFactsOf(wire::NodeSpec::Reader node) {
  return {.label = view(node.getLabel()),
          .capacity = Resources::from(node.getCapacity()),
          .gpus = node.getGpus()};
}

// For a master's ask that has GPUs, and may run on nodes with these labels.
Resources fitGpusOfAsk(const Cluster& cluster, Resources size,
                       const std::vector<std::string>& labels) {
  std::vector<NodeFacts> all;
  for (const auto& [kind, alike] : cluster.nodes().census().kinds()) {
    if (kind.capacity.get(kGpu) > 0) {
      all.push_back(sizeFactsOf(*alike.spec));
    }
  }
  std::vector<const NodeFacts*> usable;
  for (const NodeFacts& node : all) {
    if (std::ranges::count(labels, node.label) > 0) {
      usable.push_back(&node);
    }
  }
  size = withFittingGpus(std::move(size), usable, all);
  if (std::ranges::none_of(usable, [&](const NodeFacts* node) {
        return timesOnNode(cluster.policy().counted(size), *node) > 0;
      })) {
    throw Error("no node is large enough for {}; ask for less", size.text());
  }
  return size;
}

Admission admissionOf(const Cluster& cluster, const std::vector<NodeFacts>& nodes) {
  return {cluster.policy(), cluster.apps().unfinishedCounts(), nodes};
}

// Has `decide` judge work with these constraints. A refusal may name nodes, count them or suggest
// one, so it is worked out again from them all.
template <class Decide>
auto byNodes(const Cluster& cluster, wire::Constraints::Reader places, const Needs& needs,
             const Decide& decide) {
  if (needs.gang && needs.group) {  // It is seated node by node, or rack by rack.
    return decide(factsOf(cluster.nodes()));
  }
  try {
    return decide(briefFactsOf(cluster.nodes(), places));
  } catch (const Error&) {
    return decide(factsOf(cluster.nodes()));
  }
}

void requireMovable(const Cluster& cluster, const std::vector<NodeFacts>& nodes, Who who,
                    const App& app, const std::string& queue) {
  if (app.outcome) {
    throw Error("application {} has ended, so it cannot be moved", app.id.number);
  }
  requireOpenTo(cluster.policy(), who, queue);
  cluster.apps().unfinishedCounts().requireRoomInQueue(cluster.policy(), queue, app.user,
                                                       who.getAdmin());
  admissionOf(cluster, nodes).requireFitsQueue(*app.spec, queue);
}

void requireSuitableNode(const Cluster& cluster, const App& app,
                         const std::vector<std::string>& labels, const Needs& needs) {
  if (anyNodeSuits(cluster, app, labels, needs.size, needs.features)) {
    return;
  }
  const std::string labelled =
      needs.label.empty() ? "" : " labelled '" + clipped(needs.label) + "'";
  if (!anyNodeSuits(cluster, app, labels, needs.size, 0)) {
    throw Error("no node{} is large enough for {}; ask for less", labelled, needs.size.text());
  }
  throw Error("no node{} that is large enough can {}; 'heddle nodes NODE' says what each lacks",
              labelled, whatFeaturesDo(needs.features));
}

// The configured queues that take work, and then those in use that were made on demand by name.
std::vector<std::string> namesToMoveTo(const Cluster& cluster) {
  constexpr size_t kMostTried = 1000;  // Each costs a pass over the kinds of node.
  const Policy& policy = cluster.policy();
  std::vector<std::string> names;
  for (const auto& [path, queue] : policy.queues()) {
    if (names.size() < kMostTried && (!queue->getIsParent() || queue->getPerUser())) {
      names.push_back(queueName(path));
    }
  }
  for (const auto& [path, count] : cluster.apps().unfinishedCounts().byQueue()) {
    if (names.size() < kMostTried && !policy.isConfigured(path) &&
        policy.queue(policy.configuredAbove(path))->getAutoCreate()) {
      names.push_back(path);
    }
  }
  return names;
}

}  // namespace

Owned<wire::AppSpec> admit(const Cluster& cluster, Who who, wire::AppSpec::Reader spec) {
  const auto& apps = cluster.apps().all();
  if (const auto earlier = apps.find(spec.getRerunOf().getNumber());
      earlier != apps.end() && earlier->second.user != view(who.getName())) {
    throw Error(ErrorCode::kForbidden, "application {} belongs to {}, who alone may run it again",
                earlier->first, earlier->second.user);
  }
  if (who.hasRealUser() && spec.getMaster().isUnmanaged()) {
    throw Error(ErrorCode::kForbidden,
                "a proxy user cannot run an unmanaged master for {}; run it as that user",
                view(who.getName()));
  }
  requireWellFormed(spec);
  return byNodes(cluster, spec.getConstraints(), Needs::from(spec),
                 [&](const auto& nodes) { return admissionOf(cluster, nodes).admit(who, spec); });
}

void admitMove(const Cluster& cluster, Who who, const App& app, const std::string& queue) {
  requireMovable(cluster, briefFactsOf(cluster.nodes()), who, app, queue);
}

std::vector<std::string> queuesToMoveTo(const Cluster& cluster, Who who, const App& app) {
  if (app.outcome) {
    return {};
  }
  const auto nodes = briefFactsOf(cluster.nodes());
  std::set<std::string> leaves;
  for (const std::string& name : namesToMoveTo(cluster)) {
    try {
      const std::string leaf = findLeaf(cluster.policy(), app.user, name);
      requireMovable(cluster, nodes, who, app, leaf);
      leaves.insert(leaf);
    } catch (const Error&) {
      continue;  // Whoever tries that move is told why not.
    }
  }
  leaves.erase(app.queue);
  return {leaves.begin(), leaves.end()};
}

Needs admitAgain(const Cluster& cluster, const App& app, Needs needs) {
  const Destination destination{app.user, app.queue, cluster.policy().queue(app.queue), needs.label,
                                app.spec->getMaster().isManaged()};
  const int64_t askedLimitMs = needs.timeLimitMs;
  const auto places = app.spec->getConstraints();
  needs = byNodes(cluster, places, needs, [&](const auto& nodes) {
    return admissionOf(cluster, nodes)
        .fit(destination, needs, std::max(app.tasks.total(), 1U), places);
  });
  // Giving it the queue's maximum unasked would stop whatever has already run for longer.
  if (needs.timeLimitMs != askedLimitMs) {
    throw Error("queue '{}' needs a time limit of at most {}; give one with --time-limit",
                app.queue, durationText(std::chrono::milliseconds(needs.timeLimitMs)));
  }
  return needs;
}

int64_t admitMaxMemory(const Cluster& cluster, const App& app, const Needs& needs, int64_t maxMib) {
  const Destination destination{app.user, app.queue, cluster.policy().queue(app.queue),
                                needs.label};
  return byNodes(cluster, app.spec->getConstraints(), needs, [&](const auto& nodes) {
    return admissionOf(cluster, nodes).fitMaxMemory(destination, needs, *app.spec, maxMib);
  });
}

void admitFiles(capnp::List<wire::ShippedFile>::Reader files) {
  requireWellFormed(files);
  for (const auto file : files) {
    if (!file.isUrl()) {
      throw Error("a container's own files must be URLs");
    }
  }
}

Owned<wire::Ask> admitAsk(const Cluster& cluster, const App& app, wire::Ask::Reader ask) {
  const QueueSettings queue = cluster.policy().queue(app.queue);
  Needs needs = Needs::from(ask);
  needs.label = labelOfWorkers(cluster.policy().settings(), *queue, *app.spec, needs.label,
                               ask.getSkipsDefaultLabel());
  if (needs.timeLimitMs == 0) {
    needs.timeLimitMs = defaultTimeLimitOfWorkers(*queue, *app.spec);
  }
  needs.timeLimitMs = timeLimitWithin(*queue, needs.timeLimitMs);
  needs.size = cluster.policy().normalise(*queue, std::move(needs.size));
  auto labels = labelsLentTo(cluster.policy().settings(), *queue, needs, false);
  labels.push_back(needs.label);
  requireSuitableNode(cluster, app, labels, needs);
  if (const Features likely = needs.features | app.master.launchedFeatures;
      likely != needs.features && anyNodeSuits(cluster, app, labels, needs.size, likely)) {
    needs.features = likely;
  }
  if (Gpus::in(needs.size).milli > 0) {
    needs.size = fitGpusOfAsk(cluster, std::move(needs.size), labels);
  }
  if (ask.getCount() > (needs.gang ? limits::kGangSize : limits::kTasks) ||
      needs.group->getName().size() > limits::kNameBytes) {
    throw Error(
        "an ask is for at most {} containers, or {} in a gang, and a group's name has at most {} "
        "bytes",
        limits::kTasks, limits::kGangSize, limits::kNameBytes);
  }
  requireWithinCaps(cluster.policy().settings(), app.user,
                    needs.size.times(needs.gang ? ask.getCount() : 1));
  return Owned<wire::Ask>(ask).with([&](wire::Ask::Builder out) {
    needs.write(out);
    out.setForMaster(false);
  });
}

void requireFittingPlace(const Cluster& cluster, const App& app, wire::PlaceCheck::Reader check) {
  const auto constraints = check.getConstraints();
  const QueueSettings queue = cluster.policy().queue(app.queue);
  const std::string label = labelOfWorkers(cluster.policy().settings(), *queue, *app.spec,
                                           view(constraints.getLabel()), false);
  auto usable = labelsLentTo(cluster.policy().settings(), *queue, {.label = label}, false);
  usable.push_back(label);
  Resources size = cluster.policy().normalise(*queue, Resources::from(check.getSize()));
  if (Gpus::in(size).milli > 0) {
    size = fitGpusOfAsk(cluster, std::move(size), usable);
  }
  const auto fits = [&, need = cluster.policy().counted(size)](wire::NodeSpec::Reader node) {
    const auto owner = view(node.getOnlyUser());
    return std::ranges::count(usable, view(node.getLabel())) > 0 &&
           (owner.empty() || owner == app.user) && timesOnNode(need, sizeFactsOf(node)) > 0;
  };
  for (const auto host : constraints.getHosts()) {
    if (const Node* node = cluster.nodes().find(view(host)); node != nullptr && fits(*node->spec)) {
      return;
    }
  }
  for (const auto rack : constraints.getRacks()) {
    if (std::ranges::any_of(cluster.nodes().census().inRack(view(rack)),
                            [&](const Node* node) { return fits(*node->spec); })) {
      return;
    }
  }
  admissionOf(cluster, factsOf(cluster.nodes())).requireKnown(constraints);
  throw Error("none of the nodes that it names can run {} as {} with {}; see 'heddle nodes'",
              size.text(), app.user, label.empty() ? "no label" : "the label '" + label + "'");
}

Resources largestInAnyQueue(const Policy& policy) {
  std::optional<Resources> most;
  const auto consider = [&](wire::Queue::Reader queue) {
    const Resources own = Resources::from(queue.getLargest());
    Resources wider;
    most.value_or(own).forEach([&](std::string_view resource, int64_t amount) {
      if (amount > 0 && own.get(resource) > 0) {
        wider.set(resource, std::max(amount, own.get(resource)));
      }
    });
    most = std::move(wider);
  };
  // A parent counts too, since the queues that are made under it on demand inherit its limit.
  for (const auto queue : policy.settings().getQueues()) {
    if (!queue.getIsParent() || queue.getPerUser() || queue.getAutoCreate()) {
      consider(queue);
    }
  }
  for (const auto queue : policy.settings().getTemplates()) {
    consider(queue);
  }
  return most.value_or(Resources());
}

Owned<wire::Contact> admitContact(wire::Contact::Reader contact) {
  const auto link = view(contact.getLink());
  const std::string scheme = schemeOf(link);
  return Owned<wire::Contact>::build([&](auto out) {
    if (contact.getHost().size() <= limits::kLinkBytes) {
      out.setHost(contact.getHost());
      out.setPort(contact.getPort());
    }
    if ((scheme == "http" || scheme == "https") && link.size() <= limits::kLinkBytes) {
      out.setLink(contact.getLink());
    }
  });
}

}  // namespace heddle::manager
