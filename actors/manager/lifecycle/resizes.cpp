#include "actors/manager/lifecycle/resizes.hpp"

#include <algorithm>
#include <iterator>
#include <utility>

#include <fmt/core.h>

#include "actors/codec/signing.hpp"
#include "actors/manager/lifecycle/growth_rules.hpp"
#include "actors/model/error.hpp"
#include "actors/model/keeper_version.hpp"
#include "actors/model/resizing.hpp"
#include "actors/model/text.hpp"

namespace heddle::manager {
namespace {

// Only what a resize changes is signed, so the token outlasts a change of any other field.
Owned<wire::Grant> grantOfSize(const Node& node, wire::Container::Reader container) {
  const auto subject = Owned<wire::Container>::build([&](wire::Container::Builder out) {
    out.setId(container.getId());
    out.setSize(container.getSize());
    out.setVersion(container.getVersion());
  });
  return Owned<wire::Grant>::build([&](auto out) { signGrant(node.key, *subject, out); });
}

// Empty if it could have some other amount of cores and memory.
std::string whyNotResizable(const Cluster& cluster, const ContainerRow& row,
                            const Resources& wanted) {
  const Report report = row.report.unpacked();
  const auto container = report->getContainer();
  if (row.state == ContainerState::kGranted) {
    return "only a running container can be resized; launch it first";
  }
  if (container.getHoldsMaster()) {
    return "a master's own container keeps its size; submit it with the size that it needs";
  }
  if (!wanted.named.empty() && wanted.named != Resources::from(container.getSize()).named) {
    return "only cores and memory can be resized; ask for a new container for other resources";
  }
  const Node& node = *cluster.nodes().find(view(container.getNode()));
  if (node.keeperVersion < kKeeperVersionForResizing) {
    return fmt::format(
        "the keeper of {} is too old to resize containers; ask for a new container, and have the "
        "keeper restarted",
        node.name());
  }
  return "";
}

// Rounds it as an ask's. Throws Error for a size that no container of its queue may have.
Resources roundNewSize(const Policy& policy, const App& app, const Resources& present,
                       Resources wanted) {
  wanted.named = present.named;
  if (wanted.fitsIn(present)) {  // It may shrink even if a move or a reload has made it too large.
    // Nor does a coarser step make it grow.
    const Resources rounded = policy.normalise({}, std::move(wanted));
    return {std::min(rounded.milliCores, present.milliCores),
            std::min(rounded.memoryMib, present.memoryMib), present.named};
  }
  Resources size = policy.normalise(*policy.queue(app.queue), std::move(wanted));
  size.named = present.named;
  return size;
}

}  // namespace

bool isTokenOfSize(const Node& node, wire::Container::Reader container, capnp::Data::Reader token) {
  return verifyGrant(node.key, *grantOfSize(node, container).with([&](wire::Grant::Builder out) {
    out.setToken(token);
  }));
}

// The master of a container that has no row is about to hear of its end.
void Resizes::onWish(const App& app, wire::Resize::Reader request) {
  const ContainerId id = ContainerId::from(request.getContainer());
  if (id.app != app.id || cluster_.containers().find(id) == nullptr) {
    return;
  }
  if (sizeInBytes(request) > 4 * limits::kKib) {
    refuse(id, request.getTicket(), "that is not a size that a container can have", true);
    return;
  }
  const Wish wish{Resources::from(request.getSize()), request.getTicket()};
  Resize& resize = rows_[id];
  if (resize.state == ResizeState::kAwaitingRoom && wish.size == resize.wished) {
    resize.current.ticket = wish.ticket;  // It keeps its place, and any space that is held for it.
    return;
  }
  withdraw(id, resize);
  resize.next = wish;
  proceed(id);
}

void Resizes::forgetWishes(const App& app) {
  auto entry = rows_.lower_bound(ContainerId{app.id});
  while (entry != rows_.end() && entry->first.app == app.id) {
    Resize& resize = entry->second;
    withdraw(entry->first, resize);
    resize.current.ticket = 0;
    resize.next.reset();
    entry = resize.state == ResizeState::kIdle ? rows_.erase(entry) : std::next(entry);
  }
}

void Resizes::withdraw(const ContainerId& id, Resize& resize) {
  if (advance(kResizeTransitions, resize.state, ResizeEvent::kWithdraw)) {
    makeRoom(id);  // The scheduler may have just made the room.
  }
}

// Begins the next wish if it can, and deletes the row if nothing is left to do.
void Resizes::proceed(const ContainerId& id) {
  Resize& resize = rows_.at(id);
  const ContainerRow& row = *cluster_.containers().find(id);
  if (resize.state != ResizeState::kIdle || row.state == ContainerState::kClaimed ||
      row.state == ContainerState::kAwaited) {
    return;
  }
  const App* app = cluster_.apps().find(id.app);
  const std::optional<Wish> wish = std::exchange(resize.next, std::nullopt);
  if (!wish || app == nullptr || !app->wantsWork() || row.stop) {
    rows_.erase(id);
    return;
  }
  const Report report = row.report.unpacked();
  const Resources present = Resources::from(report->getContainer().getSize());
  try {
    if (const std::string why = whyNotResizable(cluster_, row, wish->size); !why.empty()) {
      refuse(id, wish->ticket, why, false);
    } else if (const Resources size = roundNewSize(cluster_.policy(), *app, present, wish->size);
               size == present) {
      tellSize(id, wish->ticket);
    } else if (const auto bar =
                   GrowthRules(cluster_, relabelled_).barTo(*app, report->getContainer(), size)) {
      refuse(id, wish->ticket, bar->why, bar->outOfRange);
    } else {
      advance(kResizeTransitions, resize.state, ResizeEvent::kBegin);
      resize.wished = wish->size;
      resize.current = {size, wish->ticket};
      resize.roomTicket = ++lastRoomTicket_;
      makeRoom(id, size, resize.roomTicket);
      return;
    }
  } catch (const Error& error) {
    refuse(id, wish->ticket, error.what(), true);
  }
  rows_.erase(id);
}

void Resizes::refuseImpossible() {
  const GrowthRules rules(cluster_, relabelled_);
  for (auto entry = rows_.begin(); entry != rows_.end();) {
    auto& [id, resize] = *entry;
    const App* app = cluster_.apps().find(id.app);
    std::optional<GrowthBar> bar;
    if (resize.state == ResizeState::kAwaitingRoom && app != nullptr) {
      bar = rules.barTo(*app, reportOf(id)->getContainer(), resize.current.size);
    }
    if (bar) {
      withdraw(id, resize);
      refuse(id, resize.current.ticket, bar->why, bar->outOfRange);
    }
    entry = bar ? rows_.erase(entry) : std::next(entry);
  }
}

// Whatever withdrew an earlier request has also given back its room.
void Resizes::onRoomMade(wire::MakeRoom::Reader answer) {
  const auto found = rows_.find(ContainerId::from(answer.getContainer()));
  if (found == rows_.end() || found->second.roomTicket != answer.getTicket()) {
    return;
  }
  if (auto& [id, resize] = *found;
      advance(kResizeTransitions, resize.state, ResizeEvent::kRoomMade)) {
    resize.order = reportOf(id)->getResizing().getAnswered() + 1;
    sendOrder(id, resize);
  }
}

void Resizes::beforeNodeRegisters(wire::NodeSpec::Reader spec) {
  const Node* known = cluster_.nodes().find(view(spec.getName()));
  if (known != nullptr && view(known->spec->getLabel()) != view(spec.getLabel())) {
    relabelled_.insert(known->containers.ids.begin(), known->containers.ids.end());
  }
}

void Resizes::onRegistered(const Node& node, wire::ContainerReport::Reader report) {
  const ContainerId id = ContainerId::of(report);
  const auto resizing = report.getResizing();
  if (!node.containers.ids.contains(id) || (!awaitsNewSize(report) && !rows_.contains(id))) {
    return;
  }
  Resize& resize = rows_[id];
  const Resources ordered = Resources::from(resizing.getOrderedSize());
  const bool isOwn = resize.state == ResizeState::kOrdered &&
                     resize.order == resizing.getOrdered() && resize.current.size == ordered;
  if (awaitsNewSize(report) && !isOwn && ordered.isValidSize()) {
    // Another manager gave that order. This one's own wish comes after it.
    const bool wasBusy = resize.state != ResizeState::kIdle && !resize.next;
    resize = {.state = ResizeState::kOrdered,
              .current = {ordered},
              .order = resizing.getOrdered(),
              .next = wasBusy ? std::optional(resize.current) : resize.next};
    cluster_.containers().takeSize(report);
    makeRoom(id, ordered);
    announce(id);
  }
  if (resize.state == ResizeState::kOrdered) {
    sendOrder(id, resize);  // The last may have been lost with a connection.
  }
}

void Resizes::onReported(wire::ContainerReport::Reader report) {
  const ContainerId id = ContainerId::of(report);
  const bool answers = report.hasResizing() && cluster_.containers().takeSize(report);
  if (!answers && !rows_.contains(id)) {
    return;
  }
  Resize& resize = rows_[id];
  if (answers && (resize.state != ResizeState::kOrdered ||
                  report.getResizing().getAnswered() >= resize.order)) {
    finishOrder(id, resize);
  }
  proceed(id);
}

// The order may have been another manager's, and a wish that it overtook then begins again.
void Resizes::finishOrder(const ContainerId& id, Resize& resize) {
  const Report report = reportOf(id);
  const bool wasBusy = resize.state != ResizeState::kIdle;
  const bool wasOrdered = advance(kResizeTransitions, resize.state, ResizeEvent::kAnswered);
  advance(kResizeTransitions, resize.state, ResizeEvent::kWithdraw);
  makeRoom(id);
  const Wish wish = std::exchange(resize.current, {});
  if (wasBusy && wish.size == Resources::from(report->getContainer().getSize())) {
    tellSize(id, wish.ticket);
  } else if (wasOrdered && report->getResizing().hasRefusal()) {
    refuse(id, wish.ticket, str(report->getResizing().getRefusal()), false);
  } else {
    announce(id);
    if (wasBusy && wish.ticket != 0 && !resize.next) {
      resize.next = wish;
    }
  }
}

void Resizes::sendOrder(const ContainerId& id, const Resize& resize) {
  const Node& node = *cluster_.nodes().find(view(reportOf(id)->getContainer().getNode()));
  cluster_.outbox().send(node.agent, [&](Draft out) {
    auto order = out.initSetSize();
    id.write(order.initContainer());
    resize.current.size.write(order.initSize());
    order.setOrder(resize.order);
  });
}

void Resizes::makeRoom(const ContainerId& id, const Resources& wanted, uint64_t ticket) {
  const Report report = reportOf(id);
  cluster_.outbox().send(Address::kScheduler, [&](Draft out) {
    auto request = out.initMakeRoom();
    id.write(request.initContainer());
    request.setSize(report->getContainer().getSize());
    wanted.write(request.initWanted());
    request.setTicket(ticket);
  });
}

void Resizes::announce(const ContainerId& id) {
  if (reportOf(id)->getContainer().getVersion() > 0) {
    tellSize(id, 0);
  }
}

void Resizes::tellSize(const ContainerId& id, uint64_t ticket) {
  const Report report = reportOf(id);
  const auto container = report->getContainer();
  const auto grant = grantOfSize(*cluster_.nodes().find(view(container.getNode())), container);
  cluster_.outbox().send(masterOf(id), [&](Draft out) {
    auto news = out.initResized();
    news.setContainer(container);
    news.setToken(grant->getToken());
    news.setTicket(ticket);
  });
}

void Resizes::refuse(const ContainerId& id, uint64_t ticket, const std::string& why,
                     bool outOfRange) {
  cluster_.outbox().send(ticket != 0 ? masterOf(id) : Address::kNobody, [&](Draft out) {
    auto news = out.initResized();
    id.write(news.initContainer().initId());
    news.setTicket(ticket);
    news.setRefusal(clipped(why));
    news.setOutOfRange(outOfRange);
  });
}

Report Resizes::reportOf(const ContainerId& id) const {
  return cluster_.containers().find(id)->report.unpacked();
}

Address Resizes::masterOf(const ContainerId& id) const {
  const App* app = cluster_.apps().find(id.app);
  return app != nullptr ? app->master.listener() : Address::kNobody;
}

}  // namespace heddle::manager
