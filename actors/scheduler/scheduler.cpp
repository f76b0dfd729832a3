#include "actors/scheduler/scheduler.hpp"

namespace heddle::scheduler {

Scheduler::Scheduler(Context& context, uint32_t epoch) : Actor(context), epoch_(epoch) {
  root_.name = "root";
  root_.children.push_back(std::make_unique<Queue>());
  leaf().name = "default";
  leaf().parent = &root_;
}

void Scheduler::receive(Address /*from*/, Received message) {
  switch (message.which()) {
    case wire::Message::OFFER_NODE: nodes_.offer(message.getOfferNode()); break;
    case wire::Message::ADMIT_ATTEMPT: admit(message.getAdmitAttempt()); break;
    case wire::Message::APP_ASK:
      if (App* app = find(message.getAppAsk().getApp())) {
        setAsk(*app, message.getAppAsk().getAsk());
      }
      break;
    case wire::Message::CLEAR_ASKS:
      if (App* app = find(message.getClearAsks())) {
        clearAsks(*app);
      }
      break;
    case wire::Message::REMOVE_APP:
      if (App* app = find(message.getRemoveApp())) {
        clearAsks(*app);
        apps_.erase(app->id.number);
      }
      break;
    case wire::Message::ADOPT: {
      const auto container = message.getAdopt();
      const App* app = find(container.getId().getApp());
      allocate(ContainerId::of(container), nodes_.named(str(container.getNode())),
               app != nullptr ? *app->queue : leaf(), Resources::from(container.getSize()));
      break;
    }
    case wire::Message::FREE: free(ContainerId::from(message.getFree())); break;
    case wire::Message::UNPLACE: unplace(message.getUnplace()); break;
    default: break;
  }
}

void Scheduler::beforeSending() {
  schedule(leaf());
  if (std::exchange(reportedHeadroom_, nodes_.free()) != nodes_.free()) {
    send(Address::kMain, [&](Draft out) { nodes_.free().write(out.initHeadroom()); });
  }
}

App* Scheduler::find(wire::AppId::Reader id) {
  const auto found = apps_.find(id.getNumber());
  return found != apps_.end() && found->second.id == AppId::from(id) ? &found->second : nullptr;
}

void Scheduler::admit(wire::AdmitAttempt::Reader attempt) {
  App& app = apps_[attempt.getApp().getNumber()];
  clearAsks(app);
  app.id = AppId::from(attempt.getApp());
  app.attempt = attempt.getAttempt();
  app.user = str(attempt.getUser());
  app.queue = &leaf();
  app.priority = attempt.getPriority();
  app.containersGranted = 0;
}

void Scheduler::setAsk(App& app, wire::Ask::Reader ask) {
  editDemand(app, {ask.getPriority(), ask.getRequestId()},
             [&](Demand& demand) { demand.set(ask); });
  if (app.askEntries > limits::kAsksPerApp) {
    clearAsks(app);
    send(Address::kMain, [&](Draft out) { app.id.write(out.initTooManyAsks()); });
  }
}

// Every change to an ask passes through here, which keeps the queue's line in step with it.
void Scheduler::editDemand(App& app, AskKey key, const std::function<void(Demand&)>& edit) {
  Demand& demand = app.asks[key];
  const Turn turn{-int64_t{app.priority}, app.id.number, key};
  auto& waiting = app.queue->waiting;
  if (demand.total.count > 0) {
    const auto line = waiting.find({demand.size, app.user});
    line->second.erase(turn);
    if (line->second.empty()) {
      waiting.erase(line);
    }
  }
  app.askEntries -= demand.entries();
  edit(demand);
  app.askEntries += demand.entries();
  if (demand.total.count > 0) {
    waiting[{demand.size, app.user}].insert(turn);
  } else if (demand.entries() == 0) {
    app.asks.erase(key);
  }
}

void Scheduler::clearAsks(App& app) {
  while (!app.asks.empty()) {
    editDemand(app, app.asks.begin()->first, [](Demand& demand) { demand = {}; });
  }
}

void Scheduler::unplace(wire::Placement::Reader placement) {
  const auto container = placement.getContainer();
  free(ContainerId::of(container));
  App* app = find(container.getId().getApp());
  if (app != nullptr && app->attempt == container.getId().getAttempt()) {
    const Node& node = nodes_.named(str(container.getNode()));
    editDemand(*app, {container.getPriority(), container.getRequestId()}, [&](Demand& demand) {
      demand.size = Resources::from(container.getSize());
      demand.restore(placement.getLocality(), node.name, node.rack);
    });
  }
}

void Scheduler::allocate(ContainerId id, Node& node, Queue& queue, const Resources& size) {
  if (allocations_.try_emplace(id, Allocation{&node, &queue, size}).second) {
    nodes_.charge(node, size);
    queue.charge(size);
  }
}

void Scheduler::free(ContainerId id) {
  if (const auto entry = allocations_.extract(id)) {
    const auto& [node, queue, size] = entry.mapped();
    nodes_.charge(*node, Resources{} - size);
    queue->charge(Resources{} - size);
  }
}

// Merges the shapes' lines in turn order, leaving a line as soon as its shape finds no room.
void Scheduler::schedule(Queue& queue) {
  std::map<Turn, Shape> fronts;
  for (const auto& [shape, line] : queue.waiting) {
    fronts.emplace(*line.begin(), shape);
  }
  while (!fronts.empty()) {
    const auto front = fronts.extract(fronts.begin());
    const Shape& shape = front.mapped();
    if (nodes_.findRoom(shape.size, shape.user) == nullptr) {
      continue;
    }
    serve(front.key());
    if (const auto line = queue.waiting.find(shape); line != queue.waiting.end()) {
      if (const auto next = line->second.upper_bound(front.key()); next != line->second.end()) {
        fronts.emplace(*next, shape);
      }
    }
  }
}

void Scheduler::serve(Turn turn) {
  App& app = apps_.at(turn.app);
  editDemand(app, turn.ask, [&](Demand& demand) {
    while (demand.total.count > 0) {
      const auto spot = nodes_.find(demand, app.user);
      if (!spot) {
        return;
      }
      demand.take(spot->locality, spot->node->name, spot->node->rack);
      place(app, turn.ask, demand.size, *spot);
    }
  });
}

void Scheduler::place(App& app, AskKey key, const Resources& size, Spot spot) {
  const ContainerId id{app.id, app.attempt,
                       uint64_t{epoch_} << ContainerId::kSequenceBits | ++app.containersGranted};
  allocate(id, *spot.node, *app.queue, size);
  send(Address::kMain, [&](Draft out) {
    auto placement = out.initPlaced();
    placement.setLocality(spot.locality);
    auto container = placement.initContainer();
    id.write(container.initId());
    container.setNode(spot.node->name);
    size.write(container.initSize());
    container.setPriority(key.priority);
    container.setRequestId(key.requestId);
    container.setUser(app.user);
  });
}

std::string Scheduler::audit() const {
  std::map<const Node*, Resources> byNode;
  Resources total;
  for (const auto& [id, allocation] : allocations_) {
    byNode[allocation.node] += allocation.size;
    total += allocation.size;
  }
  for (const auto& [name, node] : nodes_.all()) {
    if (node.used != byNode[&node] || (node.offering && !node.used.fitsIn(node.capacity))) {
      return name + " is charged " + node.used.text() + " for containers of " +
             byNode[&node].text();
    }
  }
  return root_.used == total
             ? ""
             : "the queue is charged " + root_.used.text() + " for containers of " + total.text();
}

}  // namespace heddle::scheduler
