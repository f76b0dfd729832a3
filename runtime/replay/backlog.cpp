#include "runtime/replay/backlog.hpp"

namespace heddle::replay {

void Backlog::count(const scheduler::Node* host, int64_t change) {
  total_ += change;
  if (host != nullptr) {
    wanted_[host] += change;
    wanted_[host->rack] += change;
  }
}

void Backlog::add(const Entry& entry) {
  const scheduler::Node* host = entry.host;
  entries_.emplace(host == nullptr ? Turn{0, 0, arrivals_++}
                                   : Turn{host->rack->number, host->number, arrivals_++},
                   entry);
  count(host, entry.count);
  totalIsStale_ = true;
  if (host != nullptr) {
    staleHosts_.emplace(host->number, host);
  }
}

Backlog::Entry Backlog::take(const scheduler::Node& node) {
  auto best = entries_.lower_bound({node.rack->number, node.number, 0});
  if (best == entries_.end() || best->second.host != &node) {
    best = entries_.lower_bound({node.rack->number, 0, 0});
  }
  if (best == entries_.end() || best->second.host->rack != node.rack) {
    best = entries_.begin();
  }
  Entry task = best->second;
  task.count = 1;
  if (--best->second.count == 0) {
    entries_.erase(best);
  }
  count(task.host, -1);
  // The scheduler counted this grant at the node that it is on.
  if (task.host != nullptr && task.host != &node) {
    staleHosts_.emplace(task.host->number, task.host);
  }
  return task;
}

void Backlog::markAllStale() {
  totalIsStale_ = total_ > 0;
  for (const auto& [turn, entry] : entries_) {
    if (entry.host != nullptr) {
      staleHosts_.emplace(entry.host->number, entry.host);
    }
  }
}

void Backlog::restate(scheduler::Engine& engine, scheduler::App& app) {
  if (!isStale()) {
    return;
  }
  capnp::MallocMessageBuilder draft(64);
  draft.setRoot(*ask_);
  auto ask = draft.getRoot<wire::Ask>();
  const auto state = [&](int64_t count) {
    ask.setCount(count);
    engine.ask(app, ask.asReader());
  };
  for (const auto& [number, host] : std::exchange(staleHosts_, {})) {
    ask.getLocation().setHost(host->name);
    state(wanted_[host]);
    ask.getLocation().setRack(host->rack->name);
    state(wanted_[host->rack]);
  }
  if (std::exchange(totalIsStale_, false)) {
    ask.getLocation().setAny();
    state(total_);
  }
}

}  // namespace heddle::replay
