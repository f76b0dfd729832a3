#include "actors/manager/lifecycle/nodes/calendar_lifecycle.hpp"

#include <algorithm>
#include <chrono>
#include <map>
#include <memory>
#include <utility>
#include <vector>

#include "actors/model/error.hpp"
#include "actors/model/limits.hpp"

namespace heddle::manager {
namespace {

constexpr uint64_t kFurthestEntryMs = std::chrono::milliseconds(std::chrono::days(366)).count();
constexpr uint64_t kLateBookingMs = 60'000;
constexpr int kReplansPerTick = 4;  // Each reads every node.

// A suspect node is expected back, as every node is just after a restart.
bool isInService(const Node* node) {
  return node != nullptr && !node->gone() && !node->drain && node->healthProblem.empty();
}

bool givesItsPart(const Node* node, wire::CalendarEntry::Reader entry,
                  wire::CalendarEntry::Part::Reader part) {
  return isInService(node) && node->spec->getLabel() == entry.getLabel() &&
         Resources::from(part.getAmount()).fitsIn(Resources::from(node->spec->getCapacity()));
}

}  // namespace

void CalendarLifecycle::resume() {
  table_.announceAll();
  markNodes();
}

BookableNodes CalendarLifecycle::bookableNodes() const {
  BookableNodes nodes;
  for (const auto& [name, node] : cluster_.nodes().all()) {
    nodes.emplace_hint(nodes.end(), name,
                       BookableNode{.label = view(node.spec->getLabel()),
                                    .onlyUser = view(node.spec->getOnlyUser()),
                                    .capacity = Resources::from(node.spec->getCapacity()),
                                    .inService = isInService(&node),
                                    .containers = node.containers.ids.size()});
  }
  return nodes;
}

Booking CalendarLifecycle::book(const Booking& wanted) {
  const auto time = cluster_.clock().bounds();
  if (wanted->getBeginAt() > time.latest + kFurthestEntryMs ||
      wanted->getEndAt() > time.latest + limits::kTimeLimitMs) {
    throw Error("an entry begins within a year, and ends within a hundred; give an earlier time");
  }
  // A slip in the date must not stop work at once.
  if (wanted->getBeginAt() + kLateBookingMs < time.earliest ||
      (wanted->getEndAt() != 0 && wanted->getEndAt() <= time.earliest)) {
    throw Error("that time has passed; give a later one, or 'now'");
  }
  const uint32_t number = table_.lastNumber() + 1;
  const Booking numbered = wanted.with([&](auto out) { out.setNumber(number); });
  const std::vector<Booking> changed = planEntry(numbered, bookableNodes(), table_.all());
  requireRoomFor(changed);
  for (const Booking& entry : changed) {
    table_.put(entry);
  }
  if (wanted->getBeginAt() <= time.earliest) {
    // One that is just over would otherwise share its nodes with this one until the next tick.
    for (const auto& [other, entry] : Bookings(table_.all())) {
      if (isActive(*entry) && entry->getEndAt() != 0 && entry->getEndAt() <= wanted->getBeginAt()) {
        table_.apply(other, EntryEvent::kEnd);
      }
    }
    table_.apply(number, EntryEvent::kBegin);
  }
  markNodes();
  return table_.all().at(number);
}

void CalendarLifecycle::requireRoomFor(const std::vector<Booking>& changed) const {
  size_t parts = changed.front()->getParts().size();
  for (const auto& [number, entry] : table_.all()) {
    parts += entry->getParts().size();
  }
  if (table_.all().size() >= limits::kCalendarEntries || parts > limits::kCalendarParts) {
    throw Error("the calendar holds at most {} entries, with {} nodes in all; cancel some",
                limits::kCalendarEntries, limits::kCalendarParts);
  }
}

bool CalendarLifecycle::cancel(uint32_t number) {
  const bool ended = table_.apply(number, EntryEvent::kEnd);
  if (ended) {
    nodesChanged_ = true;  // An entry that is short may get its nodes.
    markNodes();
  }
  return ended;
}

void CalendarLifecycle::reopen(const Node& node) {
  if (node.plannedDrain) {
    dropNode(node.name(), true);
  }
}

void CalendarLifecycle::forget(std::string_view node) {
  if (const Node* known = cluster_.nodes().find(node); known != nullptr && known->nextEntry) {
    dropNode(node, false);
  }
}

void CalendarLifecycle::dropNode(std::string_view node, bool onlyActiveDrains) {
  for (const auto& [number, entry] : Bookings(table_.all())) {
    if (onlyActiveDrains && !(isDrain(*entry) && isActive(*entry))) {
      continue;
    }
    std::vector<wire::CalendarEntry::Part::Reader> kept;
    for (const auto part : entry->getParts()) {
      if (view(part.getNode()) != node) {
        kept.push_back(part);
      }
    }
    if (kept.empty() && !entry->hasAmount()) {
      table_.apply(number, EntryEvent::kEnd);
    } else if (kept.size() < entry->getParts().size()) {
      table_.put(entry.with([&](wire::CalendarEntry::Builder out) {
        auto list = out.initParts(kept.size());
        for (unsigned index = 0; index < list.size(); ++index) {
          list.setWithCaveats(index, kept[index]);
        }
      }));
    }
  }
  nodesChanged_ = true;
  markNodes();
}

Booking CalendarLifecycle::describe(const Booking& entry) const {
  Resources lacking = shortfallOf(*entry);
  for (const auto part : entry->getParts()) {
    if (const Node* node = cluster_.nodes().find(view(part.getNode()));
        !isDrain(*entry) && !entry->hasAmount() && node != nullptr && !isInService(node)) {
      lacking += Resources::from(node->spec->getCapacity());
    }
  }
  return entry.with([&](wire::CalendarEntry::Builder out) {
    out.disownKey();
    lacking.write(out.initShortfall());
  });
}

// Only a time that is certain begins or ends an entry, so a jump of the clock does neither.
void CalendarLifecycle::tick() {
  const uint64_t now = cluster_.clock().bounds().certain;
  std::vector<std::pair<Booking, EntryEvent>> due;
  for (const auto& [number, entry] : table_.all()) {
    if (entry->getEndAt() != 0 && entry->getEndAt() <= now) {
      due.emplace_back(entry, EntryEvent::kEnd);
    } else if (!isActive(*entry) && entry->getBeginAt() <= now) {
      due.emplace_back(entry, EntryEvent::kBegin);
    }
  }
  for (const auto& [entry, event] : due) {
    table_.apply(entry->getNumber(), event);
    nodesChanged_ = true;
    cluster_.outbox().log(Level::kInfo, "{} has {}", describeEntry(*entry),
                          event == EntryEvent::kBegin ? "begun" : "ended");
  }
  if (replanSome() || !due.empty()) {
    markNodes();
  }
}

bool CalendarLifecycle::replanSome() {
  if (toReplan_.empty() && std::exchange(nodesChanged_, false)) {
    for (const auto& [number, entry] : table_.all()) {
      bool isMet = !entry->hasAmount() || shortfallOf(*entry) == Resources();
      for (const auto part : entry->getParts()) {
        isMet = isMet && (!entry->hasAmount() ||
                          givesItsPart(cluster_.nodes().find(view(part.getNode())), *entry, part));
      }
      if (!isMet) {
        toReplan_.insert(number);
      }
    }
  }
  bool changed = false;
  const BookableNodes nodes = toReplan_.empty() ? BookableNodes() : bookableNodes();
  for (int count = 0; count < kReplansPerTick && !toReplan_.empty(); ++count) {
    const auto found = table_.all().find(toReplan_.extract(toReplan_.begin()).value());
    if (found == table_.all().end()) {
      continue;
    }
    if (const Booking moved = replanEntry(found->second, nodes, table_.all());
        moved.bytes() != Booking(*found->second).bytes()) {
      table_.put(moved);
      changed = true;
    }
  }
  return changed;
}

// Gives each node the description of its first entry, and closes those of drains that have begun.
void CalendarLifecycle::markNodes() {
  std::set<std::string> affected = std::exchange(marked_, {});
  for (const std::string& name : affected) {
    if (const Node* node = cluster_.nodes().find(name)) {
      NodeTable::live(*node).nextEntry = nullptr;
      NodeTable::live(*node).plannedDrain = nullptr;
    }
  }
  std::multimap<uint64_t, Booking> earliestFirst;
  for (const auto& [number, entry] : table_.all()) {
    earliestFirst.emplace(entry->getBeginAt(), entry);
  }
  for (const auto& [beginAt, entry] : earliestFirst) {
    const auto text = std::make_shared<const std::string>(describeEntry(*entry));
    for (const auto part : entry->getParts()) {
      if (const Node* node = cluster_.nodes().find(view(part.getNode()))) {
        marked_.emplace(node->name());
        LiveNode& live = NodeTable::live(*node);
        live.nextEntry = live.nextEntry ? live.nextEntry : text;
        live.plannedDrain = isDrain(*entry) && isActive(*entry) ? text : live.plannedDrain;
      }
    }
  }
  affected.insert(marked_.begin(), marked_.end());
  for (const std::string& name : affected) {
    if (const Node* node = cluster_.nodes().find(name);
        node != nullptr && node->standing() != node->announced) {
      cluster_.nodes().announce(*node);
    }
  }
}

}  // namespace heddle::manager
