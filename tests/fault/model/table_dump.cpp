#include "tests/fault/model/table_dump.hpp"

#include <bit>
#include <functional>
#include <string>

namespace heddle::explorer {
namespace {

class TableDumper {
public:
  TableDump run(const scheduler::Engine& engine) {
    row("the time", engine.now());
    for (const auto& [number, entry] : engine.calendar().table().entries) {
      row("a calendar entry", number, entry.active, entry.beginsAt, entry.endsAt, entry.lead);
    }
    for (const scheduler::Rack& rack : engine.ledger().racks()) {
      row("a rack", rack.name, rack.number, rack.watchers);
    }
    for (const scheduler::Node& node : engine.ledger().nodes()) {
      addNode(node);
    }
    for (const scheduler::App* app : engine.apps()) {
      addApp(*app);
    }
    for (const scheduler::Partition& partition : engine.partitions()) {
      addPartition(partition);
    }
    for (const auto& [path, queue] : engine.queues().queues()) {
      for (const auto& share : queue.shares) {
        row("a queue", path, share->max, share->blockedByMax.sizes, share->blockedByMax.asks,
            share->waitingSince, share->guaranteedLoad, share->demand, share->peak,
            share->futileAmount.value_or(scheduler::Vector()), share->onlyGangsAreFutile);
      }
    }
    for (const auto& [key, past] : engine.pastUse().rows()) {
      row("past use", key.label, key.queue, key.user, past.averageNow());
    }
    return std::move(dump_);
  }

private:
  template <class... Values>
  void row(std::string_view kind, const Values&... values) {
    kind_ = kind;
    (add(values), ...);
  }

  template <class Number>
  void add(Number number) {
    dump_.emplace_back(kind_, static_cast<uint64_t>(number));
  }
  void add(double number) { add(std::bit_cast<uint64_t>(number)); }
  void add(const std::string& name) { add(std::hash<std::string>()(name)); }
  void add(const scheduler::Vector& amount) { row(kind_, amount[0], amount[1], amount[2]); }
  void add(const ContainerId& id) { row(kind_, id.app.number, id.attempt, id.number); }
  void add(const scheduler::Ask* ask) {
    row(kind_, ask->owner->app->id.number, ask->request->key.priority, ask->request->key.requestId);
  }
  void add(const scheduler::WaitList& list) {
    for (const auto& entry : list) {
      if (const std::shared_ptr<const scheduler::Ask> ask = entry.lock()) {
        add(ask.get());
      }
    }
  }

  void addNode(const scheduler::Node& node) {
    row("a node", node.name, node.number, node.rack->number, node.partition->number, node.onlyUser,
        node.features, node.capacity, node.schedulable, node.countsInTotal, node.reservableGrew,
        node.watchers);
    row("a node's entries", node.zone == nullptr ? 0 : node.zone->parts.size() + 1);
    for (const scheduler::Allocation* each : node.allocations) {
      row("a container", each->id, each->groupLocation, each->startedAt, each->endsBy, each->killAt,
          each->preemption, each->victimForMax, each->exempt, each->borrowed, each->gpuMask);
    }
  }

  void addApp(const scheduler::App& app) {
    row("an application", app.id.clusterTime, app.id.number, app.attempt, app.priority,
        app.precedence, app.passesUsers, app.running, app.removed, app.containersGranted, app.user,
        app.queue->path, app.masterNeed,
        app.masterPartition == nullptr ? 0 : app.masterPartition->number + 1);
    for (const std::string& place : app.avoided) {
      row("what is avoided", place);
    }
    for (const auto& [key, ask] : app.asks) {
      row("an ask", ask->owner->partition->number, ask->count, ask->relax, ask->askedAt,
          ask->localityWaitSince, ask->sizeBit, ask->slot ? ask->calendarKind : 0, ask->blocked,
          ask->owner->user->blocked, ask->owner->user->competes, ask->mayReserve,
          hasSeenARound(*ask), ask->whyNoVictims, ask->searchCovers, ask->searchRulesOut,
          ask->searchFailedAt, ask->searchBackoff, ask->reservingSince,
          ask->whyNoneFromUsers.value_or(ask->owner->user->whyNoneFromUsers),
          ask->untriedHosts.size(), ask->untriedRacks.size());
      for (const auto* preferences : {&ask->hosts, &ask->racks}) {
        for (const auto& [number, wanted] : *preferences) {
          row("a preference", number, wanted.count, wanted.relax, wanted.watched);
        }
      }
    }
  }

  void addPartition(const scheduler::Partition& partition) {
    row("a partition", partition.label, partition.blockedByRoom.sizes, partition.blockedByRoom.asks,
        partition.everBlocked, partition.unreservable, partition.steadySince);
    for (const auto* holds : {&partition.reservations, &partition.claims}) {
      for (const scheduler::Hold& hold : *holds) {
        row("a hold", static_cast<const scheduler::Ask*>(hold.ask), hold.kind, hold.forEmptyQueue,
            hold.queueUsedAtClaim, hold.queueIdealAtClaim, hold.victimsForMax.size(),
            hold.betweenUsers, hold.recallsLoans, hold.reviewAt);
        for (const auto& [node, count] : hold.parts) {
          row("a hold's nodes", node->number, count);
        }
      }
    }
  }

  TableDump dump_;
  std::string_view kind_;
};

}  // namespace

TableDump dumpTables(const scheduler::Engine& engine) {
  return TableDumper().run(engine);
}

}  // namespace heddle::explorer
