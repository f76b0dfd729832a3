#include "actors/manager/lifecycle/signals.hpp"

#include <algorithm>
#include <utility>

#include "actors/manager/lifecycle/master_kinds.hpp"
#include "actors/model/error.hpp"
#include "actors/model/keeper_version.hpp"
#include "actors/model/limits.hpp"
#include "actors/policy/time_bounds.hpp"

namespace heddle::manager {
namespace {

constexpr size_t kSignalKeysKept = 10'000;

void requireTasksToSignal(const App& app, const TaskNumbers& tasks) {
  if (tasks.empty()) {
    return;
  }
  if (!traitsOf(app.kind).runsTasks) {
    throw Error("application {} is not a batch, so it has no numbered tasks; leave them out",
                app.id.number);
  }
  if (const auto missing = tasks.firstNotIn(TaskNumbers::of(app.spec->getMaster().getBatch()))) {
    throw Error("application {0} has no task {1}; see 'heddle tasks {0}'", app.id.number, *missing);
  }
}

void requireKnownSignal(uint8_t signal) {
  if (signal == 0 || signal > kHighestSignal) {
    throw Error("a signal's number is from 1 to {}", kHighestSignal);
  }
}

// Empty if it names none.
std::optional<ContainerId> containerToSignal(const App& app, wire::SignalApp::Reader request) {
  if (!request.hasContainer()) {
    return std::nullopt;
  }
  const ContainerId id = ContainerId::from(request.getContainer());
  if (request.getTasks().size() > 0) {
    throw Error("a signal goes to some tasks or to one container; name only one of those");
  }
  if (id.app != app.id) {
    throw Error(ErrorCode::kNotFound, "{} is not a container of application {}", id.text(),
                app.id.number);
  }
  return id;
}

void requireTakesSignals(const Node& node) {
  if (node.agent == Address::kNobody) {
    throw Error("no signal was sent, since {} is away; try again once it is back or given up",
                node.name());
  }
  if (node.keeperVersion < kKeeperVersionForSignals) {
    throw Error(
        "no signal was sent, since the keeper of {} is too old to pass one on; have it restarted",
        node.name());
  }
}

}  // namespace

std::optional<uint32_t> Signals::sentBefore(const App& app, std::string_view key) const {
  const auto found = std::ranges::find_if(
      sent_, [&](const Sent& earlier) { return earlier.app == app.id && earlier.key == key; });
  return found == sent_.end() ? std::nullopt : std::optional(found->containers);
}

uint32_t Signals::send(const App& app, wire::SignalApp::Reader request) {
  requireCurrent(view(request.getKey()));
  requireKnownSignal(request.getSignal());
  if (app.finished()) {
    throw Error("application {} has ended, so it cannot be signalled", app.id.number);
  }
  const TaskNumbers tasks = TaskNumbers::from(request.getTasks());
  requireTasksToSignal(app, tasks);
  const auto only = containerToSignal(app, request);
  std::vector<std::pair<Address, ContainerId>> targets;
  for (const auto& container : running(app, tasks)) {
    const ContainerId id = ContainerId::of(*container);
    const Node* node = cluster_.nodes().find(view(container->getNode()));
    if (node == nullptr || node->gone() || id != only.value_or(id)) {
      continue;
    }
    requireTakesSignals(*node);
    if (const ContainerRow* row = cluster_.containers().find(id);
        row != nullptr && row->state == ContainerState::kLaunched) {
      targets.emplace_back(node->agent, id);
    }
  }
  for (const auto& [agent, id] : targets) {
    order(agent, id, request.getSignal());
  }
  if (sent_.size() == kSignalKeysKept) {
    const std::string heaviest = sentByUser_.heaviest();
    sent_.erase(std::ranges::find(sent_, heaviest, &Sent::user));
    sentByUser_.add(heaviest, -1);
  }
  sentByUser_.add(app.user, 1);
  sent_.push_back({app.id, app.user, str(request.getKey()), static_cast<uint32_t>(targets.size())});
  return sent_.back().containers;
}

void Signals::sendForMaster(const ContainerId& id, const Node& node, uint8_t signal) {
  requireKnownSignal(signal);
  requireTakesSignals(node);
  if (const ContainerRow* row = cluster_.containers().find(id);
      row != nullptr && row->state == ContainerState::kLaunched) {
    order(node.agent, id, signal);
  }
}

void Signals::order(Address agent, const ContainerId& id, uint8_t signal) {
  cluster_.outbox().send(agent, [&](Draft out) {
    id.write(out.initSignal().initContainer());
    out.getSignal().setSignal(signal);
  });
}

void Signals::requireCurrent(std::string_view key) const {
  if (key.find('/') == std::string_view::npos || key.size() > limits::kNameBytes) {
    throw Error("a signal's key is the manager's epoch, a slash and some text, in at most {} bytes",
                limits::kNameBytes);
  }
  if (!key.starts_with(fmt::format("{}/", cluster_.epoch()))) {
    throw Error(
        "the manager restarted while the signal was being sent, so it may or may not have arrived; "
        "send it again if a repeat is harmless");
  }
}

// Just after a restart, a batch's stored tasks name containers that have no row yet.
std::vector<Owned<wire::Container>> Signals::running(const App& app,
                                                     const TaskNumbers& tasks) const {
  std::vector<Owned<wire::Container>> containers;
  if (traitsOf(app.kind).runsTasks) {
    for (const auto& [index, row] : app.tasks.open()) {
      if (row.running && (tasks.empty() || tasks.contains(index))) {
        containers.emplace_back(row.task.unpacked()->getRun().getContainer());
      }
    }
    return containers;
  }
  for (const ContainerId& id : app.containers->ids) {
    if (const ContainerRow* row = cluster_.containers().find(id);
        row->state != ContainerState::kGranted) {
      containers.emplace_back(row->report.unpacked()->getContainer());
    }
  }
  return containers;
}

}  // namespace heddle::manager
