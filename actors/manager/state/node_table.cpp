#include "actors/manager/state/node_table.hpp"

#include <algorithm>

#include "actors/model/error.hpp"
#include "actors/model/text.hpp"

namespace heddle::manager {
namespace {

int64_t ticksUntil(uint64_t deadline, uint64_t now) {
  return static_cast<int64_t>((std::max(deadline, now) - now + 999) / 1000);
}

// A second drain adds its reason to the first's, unless one says all that the other does.
std::string joinReasons(const std::string& earlier, const std::string& later) {
  if (later.starts_with(earlier)) {
    return later;
  }
  return earlier.find(later) != std::string::npos ? earlier : earlier + "; " + later;
}

Owned<wire::NodeSpec> withoutAbilities(wire::NodeSpec::Reader spec) {
  return Owned<wire::NodeSpec>(spec).with([](auto out) { out.disownAbilities(); });
}

}  // namespace

void NodeTable::load(wire::NodeReport::Reader stored) {
  Node& node = insert(view(stored.getSpec().getName()));
  node.spec = withoutAbilities(stored.getSpec());
  shareAbilities(node, abilitiesIn(stored.getSpec().getAbilities()));
  node.state = stored.getState();
  if (stored.hasDrain()) {
    node.drain = Owned<wire::Drain>(stored.getDrain());
    node.ticksToDeadline = ticksUntil(node.drain->getDeadline(), clock_.bounds().certain);
  }
  advance(kNodeTransitions, node.state, NodeEvent::kWentQuiet);
  node.since = node.gone() ? stored.getSince() : clock_.bounds().latest;
  node.cause =
      node.gone() ? str(stored.getCause()) : "it has not connected since the manager started";
  census_.count(node, 1);
}

Node& NodeTable::insert(std::string_view name) {
  auto& [key, node] = *nodes_.try_emplace(std::string(name)).first;
  node.key = issuer_.nodeKey(name);
  index_.emplace(key, &node);
  return node;
}

const Node* NodeTable::find(std::string_view name) const {
  const auto found = index_.find(absl::string_view(name.data(), name.size()));
  return found == index_.end() ? nullptr : found->second;
}

const Node& NodeTable::lookUp(std::string_view name) const {
  if (const Node* node = find(name)) {
    return *node;
  }
  std::vector<std::string_view> known;
  known.reserve(nodes_.size());
  for (const auto& entry : nodes_) {
    known.emplace_back(entry.first);
  }
  throw Error(ErrorCode::kNotFound, "there is no node named '{}'{}", name, suggestion(name, known));
}

const Node& NodeTable::setSpec(wire::NodeSpec::Reader spec) {
  Owned<wire::NodeSpec> wanted = withoutAbilities(spec);
  const Abilities abilities = abilitiesIn(spec.getAbilities());
  const Node* known = find(view(spec.getName()));
  if (known == nullptr) {
    Node& added = insert(view(spec.getName()));
    added.spec = std::move(wanted);
    shareAbilities(edit(added), abilities);
    census_.count(added, 1);
    return added;
  }
  if (wanted.bytes() != known->spec.bytes()) {
    recount(*known, [&](Node& row) { edit(row).spec = std::move(wanted); });
  }
  setAbilities(*known, abilities);
  return *known;
}

void NodeTable::setAbilities(const Node& node, const Abilities& abilities) {
  if (abilities != *node.abilities) {
    recount(node, [&](Node& row) { shareAbilities(edit(row), abilities); });
  }
}

void NodeTable::shareAbilities(StoredNode& node, const Abilities& abilities) {
  auto& shared = sharedAbilities_[abilities];
  node.abilities = shared.lock();
  if (node.abilities == nullptr) {
    shared = node.abilities = std::make_shared<const Abilities>(abilities);
  }
  node.features = featuresOf(abilities);
  if (sharedAbilities_.size() > 2 * nodes_.size()) {
    std::erase_if(sharedAbilities_, [](const auto& entry) { return entry.second.expired(); });
  }
}

void NodeTable::remove(const std::vector<const Node*>& nodes) {
  for (const Node* node : nodes) {
    const std::string name(node->name());
    journal_.erase(keys::node(name));
    outbox_.send(Address::kScheduler, [&](Draft out) { out.initRemoveNode().setNode(name); });
    unsaved_.erase(name);
    changed_.erase(name);
    index_.erase(name);
    reviews_.erase({node->reviewAt, node});
    census_.count(*node, -1);
    removed_.push_back(std::move(nodes_.extract(name).mapped()));
    advance(kNodeTransitions, removed_.back().state, NodeEvent::kRetired);
    removed_.back().removed = true;
  }
}

bool NodeTable::apply(const Node& node, NodeEvent event, std::string_view cause) {
  const bool wasGone = node.gone();
  NodeState next = node.state;
  if (!advance(kNodeTransitions, next, event)) {
    return false;
  }
  recount(node, [&](Node& row) {
    row.state = next;
    if (!cause.empty() || next == NodeState::RUNNING) {
      row.since = cause.empty() ? 0 : clock_.bounds().latest;
      row.cause = clipped(cause);
    }
  });
  // Running and suspect are both loaded as suspect, so a step between them needs no write.
  if (wasGone || node.gone()) {
    edit(node);
  }
  return true;
}

void NodeTable::correctDates() {
  const auto time = clock_.bounds();
  const auto& absences = census_.absences();
  std::vector<const Node*> wrong;
  for (auto first = absences.begin(); first != absences.end() && first->first == 0; ++first) {
    wrong.push_back(find(first->second));
    edit(*wrong.back()).cause = "it was already away then; no earlier date is on record";
  }
  for (auto last = absences.rbegin(); last != absences.rend() && time.isPostdated(last->first);
       ++last) {
    wrong.push_back(find(last->second));
  }
  for (const Node* node : wrong) {
    recount(*node, [&](Node& row) { edit(row).since = time.latest; });
  }
}

bool NodeTable::startDrain(const Node& node, uint64_t deadlineMs, const std::string& reason) {
  uint64_t deadline = node.drain->getDeadline();
  // A repeat of the request that set the deadline asks for a slightly later one.
  constexpr int64_t kRepeatTicks = 2;
  const bool keptEarlier =
      deadline != 0 &&
      (deadlineMs == 0 ||
       std::cmp_greater(deadlineMs / 1000,
                        std::max<int64_t>(node.ticksToDeadline, 0) + kRepeatTicks));
  // Ticks say which deadline is the earlier, since the clock may have jumped.
  if (deadlineMs != 0 &&
      (deadline == 0 || std::cmp_less(deadlineMs / 1000, node.ticksToDeadline))) {
    const uint64_t now = clock_.bounds().latest;
    deadline = now + std::min(deadlineMs, limits::kTimeLimitMs);
    live(node).ticksToDeadline = ticksUntil(deadline, now);
  }
  const std::string reasons = joinReasons(str(node.drain->getReason()), reason);
  edit(node).drain = Owned<wire::Drain>::build([&](auto out) {
    out.setDeadline(deadline);
    out.setReason(clipped(reasons));
  });
  reviewSoon(node);
  return keptEarlier;
}

void NodeTable::endDrain(const Node& node) {
  edit(node).drain = {};
  live(node).ticksToDeadline = 0;
}

void NodeTable::addUse(const Node& node, const Resources& change) {
  own(node).containers.used += change;
  census_.addUse(change);
}

void NodeTable::countGpus(const Node& node, wire::Container::Reader container, int64_t times) {
  if (container.getGpuMask() != 0) {
    census_.countUsedGpus(node, -1);
    own(node).containers.countGpus(container, times);
    census_.countUsedGpus(node, 1);
  }
}

void NodeTable::setQuarantine(const Node& node, int64_t ticks) {
  if (ticks != node.quarantineTicks) {
    recount(node, [&](Node& row) { row.quarantineTicks = ticks; });
    reviewSoon(node);
  }
}

void NodeTable::review(const Node& node, int64_t tick) {
  if (node.reviewAt == 0 || tick < node.reviewAt) {
    reviews_.erase({std::exchange(own(node).reviewAt, tick), &node});
    reviews_.emplace(tick, &node);
  }
}

std::vector<const Node*> NodeTable::tick() {
  ++ticks_;
  std::vector<const Node*> due;
  auto next = reviews_.begin();
  for (; next != reviews_.end() && next->first <= ticks_; ++next) {
    own(*next->second).reviewAt = 0;
    due.push_back(next->second);
  }
  reviews_.erase(reviews_.begin(), next);
  std::ranges::sort(due, {}, &Node::name);
  return due;
}

void NodeTable::announce(const Node& node) {
  if (node.announced != node.standing()) {
    recount(node, [](Node& row) { row.announced = row.standing(); });
  }
  reviewSoon(node);
  changed_.emplace(node.name());
  outbox_.send(Address::kScheduler, [&](Draft out) {
    out.initOfferNode().setSpec(*node.spec);
    writeFeatures(node.features, out.getOfferNode().getSpec());
    out.getOfferNode().setState(node.announced);
  });
}

StoredNode& NodeTable::edit(const Node& node) {
  unsaved_.emplace(node.name());
  return own(node);
}

void NodeTable::writeUnsaved() {
  for (const std::string& name : std::exchange(unsaved_, {})) {
    const Node& node = *find(name);
    journal_.put(keys::node(name), [&](auto out) {
      node.writeWithAbilities(out.initNode());
      out.getNode().setState(node.state);
    });
  }
}

std::vector<const Node*> NodeTable::takeChanged() {
  std::vector<const Node*> changed;
  published_ = std::exchange(removed_, {});
  changed.reserve(published_.size() + changed_.size());
  for (const Node& node : published_) {
    changed.push_back(&node);
  }
  for (const std::string& name : std::exchange(changed_, {})) {
    changed.push_back(find(name));
  }
  return changed;
}

}  // namespace heddle::manager
