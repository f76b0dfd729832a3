// The part of explaining that concerns nodes: room, constraints, and space that is held for others.
#include <cmath>

#include <fmt/format.h>

#include "actors/model/text.hpp"
#include "actors/policy/amounts.hpp"
#include "actors/scheduler/explain/explain.hpp"
#include "actors/scheduler/placement/calendar/entry_rules.hpp"
#include "actors/scheduler/placement/yielding.hpp"
#include "actors/scheduler/state/node_gpus.hpp"

namespace heddle::scheduler {
namespace {

// How near a partition's nodes are to taking one container. It scans them all, which placement
// never does.
struct NodeSurvey {
  NodeSurvey(const Ask& ask, const Vector& need) {
    const Partition& partition = *ask.owner->partition;
    const Gpus& gpus = ask.request->gpus;
    const int64_t count = ask.request->need.timesIn(need);
    std::tuple<bool, double, double> nearestFit{false, -1, 0};
    for (const Node* node : partition.pool.nodes) {
      if (node->partition != &partition) {
        continue;
      }
      if (gpuSeatsWhenEmpty(*node, gpus) < count) {
        lacksGpus |= node->schedulable;
        continue;
      }
      const bool allowed = meetsConstraints(ask, *node);
      const bool largeEnough = need.fitsIn(node->capacity);
      if (!node->schedulable) {
        anyAbsent |= allowed && largeEnough;
        continue;
      }
      if (!allowed) {
        ++barred;
        roomElsewhere |= need.fitsIn(node->free()) && gpusFit(*node, gpus, count);
        continue;
      }
      fits |= need.fitsIn(node->free()) && gpusFit(*node, gpus, count) &&
              entryInTheWay(ask, *node, need) == nullptr;
      const Vector unused = usable(*node, ask);
      const std::tuple fit{largeEnough, partOf(need, unused), partition.dominantShare(unused)};
      if (fit > nearestFit) {
        nearest = node;
        nearestFit = fit;
      }
    }
  }

  // What is unused, less the GPUs that are of another type or that shares have broken into.
  static Vector usable(const Node& node, const Ask& ask) {
    const Gpus& gpus = ask.request->gpus;
    return gpus.milli == 0 ? node.unused() : withUsableGpus(node.unused(), node, gpus);
  }

  // How many times the need fits, by the resource that is scarcest.
  static double partOf(const Vector& need, const Vector& space) {
    double part = HUGE_VAL;
    for (size_t axis = 0; axis < need.width(); ++axis) {
      if (need[axis] > 0) {
        part = std::min(part, static_cast<double>(space[axis]) / static_cast<double>(need[axis]));
      }
    }
    return part;
  }

  size_t barred = 0;              // Schedulable nodes that the ask's constraints rule out.
  const Node* nearest = nullptr;  // Of the allowed nodes, the one that is closest to having room.
  bool lacksGpus = false;         // A node is taking work, but has too few GPUs of the type.
  bool fits = false;              // An allowed node has room.
  bool roomElsewhere = false;     // A barred node has room.
  bool anyAbsent = false;         // An allowed node is large enough, but is not taking work.
};

class RoomExplainer {
public:
  RoomExplainer(Engine& engine, const Ask& ask) : engine_(engine), ask_(ask) {}

  [[nodiscard]] Explanation run() const {
    // As in placement, an ask may use its own reservation, and a gang its own claim. Any other
    // claim is for a different container of the ask.
    const bool usesOwn = ask_.request->gang || reservationOf(ask_) != nullptr;
    const IgnoredHolds own(std::span(ask_.holds).first(usesOwn ? ask_.holds.size() : 0));
    return ask_.request->gang ? ofGang() : ofContainer(ask_.request->need);
  }

private:
  [[nodiscard]] static Explanation busy() {
    return {"busy",
            "there is room for it, and the manager is starting containers as fast as it can"};
  }

  [[nodiscard]] Explanation ofContainer(const Vector& need) const {
    const NodeSurvey survey(ask_, need);
    const std::string size = withGpuType(need, need);
    if (survey.fits) {
      const Obstacle obstacle = engine_.obstacleTo(ask_);
      if (obstacle.cause != Cause::kLocalityWait) {
        return busy();
      }
      return {"locality_wait",
              fmt::format("the places that it prefers have no room for {}; it looks further in "
                          "{:.1f} s (locality.host_wait, locality.rack_wait)",
                          size, obstacle.limit / 1000)};
    }
    if (auto entry = explainEntries(engine_, ask_, need)) {
      return *entry;
    }
    if (const auto& grows = ask_.request->grows) {
      return {"no_room", ofGrowth(*engine_.ledger().find(*grows))};
    }
    const char* cause = survey.roomElsewhere ? "constraints" : "no_room";
    const std::string& label = ask_.owner->partition->label;
    const bool lends = engine_.policy().settings().getLentLabels().size() > 0;
    const std::string unlabelled = lends ? "no node without a label" : "no node";
    const std::string nodes = (label.empty() ? unlabelled : "no node labelled '" + label + "'") +
                              (survey.barred > 0 ? constraints() : "");
    const Node* nearest = survey.nearest;
    if (nearest == nullptr && !survey.anyAbsent && survey.barred > 0) {
      return {cause, ofAllBarred()};
    }
    if (nearest == nullptr && !survey.lacksGpus) {
      return {cause, nodes + " is taking work; see 'heddle nodes'"};
    }
    if (nearest == nullptr || !need.fitsIn(nearest->capacity)) {
      return {cause, fmt::format("{} is large enough for {}{}", nodes, size,
                                 survey.anyAbsent ? " and taking work; see 'heddle nodes'" : "")};
    }
    const Vector usable = NodeSurvey::usable(*nearest, ask_);
    const std::string holder = need.fitsIn(usable) ? ofHolder(*nearest) : "";
    return {
        cause,
        fmt::format("{} has room for {}{}: the largest free slot is {}, on {}{}", nodes, size,
                    holder.empty() ? "" : " outside space that is kept for other work",
                    withGpuType(usable.cappedAt(nearest->declared), need), nearest->name, holder)};
  }

  [[nodiscard]] std::string withGpuType(const Vector& amount, const Vector& need) const {
    const Axes& axes = engine_.axes();
    return textBeside(axes.toResources(amount), axes.toResources(need), ask_.request->gpus.type);
  }

  [[nodiscard]] std::string ofGrowth(const Allocation& container) const {
    const Node& node = *container.node;
    const bool suits =
        container.borrowed ? meetsConstraintsButLabel(ask_, node) : meetsConstraints(ask_, node);
    if (!node.schedulable || !suits) {
      return fmt::format("its node {} is not taking such work; see 'heddle nodes'", node.name);
    }
    const Vector& need = ask_.request->need;
    return fmt::format("its node {} has {} free{}", node.name,
                       sizeText(engine_, node.unused().cappedAt(node.declared), need),
                       need.fitsIn(node.unused()) ? ofHolder(node) : "");
  }

  [[nodiscard]] std::string ofAllBarred() const {
    const auto& group = ask_.request->group;
    if (group && group->getApart() && ask_.owner->app->groups.contains(str(group->getName()))) {
      return fmt::format(
          "it has one container {} that it may use, and they must stay apart "
          "(--apart {})",
          group->getByRack() ? "in each rack" : "on each node",
          group->getByRack() ? "rack" : "node");
    }
    return "there is no node" + constraints() +
           (ask_.request->features != 0 ? "; 'heddle nodes NODE' says what each lacks" : "");
  }

  [[nodiscard]] Explanation ofGang() const {
    const Vector& need = ask_.request->need;
    const auto nodes = findNodes(ask_, ask_.count, engine_.ledger());
    if (std::ssize(nodes) == ask_.count) {
      return busy();
    }
    const std::string needs =
        fmt::format("its gang needs {} of {} at once", counted(ask_.count, "container"),
                    ask_.request->size.text());
    const auto& group = ask_.request->group;
    if (group && !group->getApart() && !group->getByRack()) {
      const Explanation whole = ofContainer(Vector().plus(need, ask_.count));
      return {whole.cause, fmt::format("{} on one node, and {}", needs, whole.text)};
    }
    for (Node* node : nodes) {
      Ledger::chargeTentatively(ask_, *node, 1);
    }
    const Explanation next = ofContainer(need);
    for (Node* node : nodes) {
      Ledger::chargeTentatively(ask_, *node, -1);
    }
    return {next.cause, fmt::format("{}, and there is room for {}; {}{}", needs, nodes.size(),
                                    nodes.empty() ? "" : "with those placed, ", next.text)};
  }

  // Says for whom space is held, on a node that would otherwise have room.
  [[nodiscard]] std::string ofHolder(const Node& node) const {
    const auto other =
        std::ranges::find_if(node.holds, [&](const Hold* hold) { return hold->ask != &ask_; });
    if (other == node.holds.end()) {
      return "";
    }
    const Hold& hold = **other;
    Yielding yielding(engine_.policy().settings(), engine_.now());
    std::string kept =
        fmt::format(", and that is kept for application {}", hold.ask->owner->app->id.number);
    if (hold.isClaim()) {
      return kept;
    }
    // Space on a node with several holds is never lent.
    if (node.holds.size() == 1 && yielding.yieldsTo(hold, ask_)) {
      return kept + ", which yields to this work, so it needs no time limit to start there";
    }
    return kept + ofNoYielding(yielding, hold) + (ask_.request->forMaster ? "" : ofBackfill(hold));
  }

  // Why a reservation that yields at other times does not yield to this ask now.
  [[nodiscard]] std::string ofNoYielding(Yielding& yielding, const Hold& reservation) const {
    if (yielding.owes(reservation, ask_)) {
      return yielding.yieldsTo(reservation, ask_)
                 ? ""
                 : ", whose turn has come after it let other work pass";
    }
    const AppShare& holder = *reservation.ask->owner;
    const AppShare& own = *ask_.owner;
    return holder.user != own.user && holder.user->leaf == own.user->leaf &&
                   holder.app->precedence <= own.app->precedence &&
                   Yielding::isUserPastDue(reservation)
               ? fmt::format(", which yields to user {} only while they are under their due",
                             own.app->user)
               : "";
  }

  [[nodiscard]] std::string ofBackfill(const Hold& reservation) const {
    const Millis gap = backfillGap(reservation, engine_.policy().settings(), engine_.now()) -
                       ask_.owner->app->extraGraceMs;
    if (gap >= 1000 && (ask_.request->timeLimitMs == 0 || ask_.request->timeLimitMs > gap)) {
      return fmt::format("; this work could use it meanwhile with a --time-limit of {} s or less",
                         gap / 1000);
    }
    return gap < ask_.request->timeLimitMs && ask_.request->timeLimitMs > 0 &&
                   readyBy(reservation) == kNever
               ? "; nothing is backfilled, since that waits for work with no time limit "
                 "(backfill.max_delay)"
               : "";
  }

  [[nodiscard]] std::string constraints() const {
    std::vector<std::string> kinds;
    const auto isStrict = [](const auto& rack) { return !rack.second.relax; };
    if (!ask_.relax || std::ranges::any_of(ask_.racks, isStrict)) {
      kinds.emplace_back("--host or --rack");
    }
    if (!ask_.owner->app->avoided.empty()) {
      kinds.emplace_back("--avoid");
    }
    if (const auto& group = ask_.request->group) {
      kinds.push_back(fmt::format("--{} {}", group->getApart() ? "apart" : "together",
                                  group->getByRack() ? "rack" : "node"));
    }
    const Features features = ask_.request->features;
    const std::string able = features == 0 ? "" : " that can " + whatFeaturesDo(features);
    if (kinds.empty()) {
      return able.empty() ? " that may run its user's work" : able;
    }
    return fmt::format("{}{} that it may use ({})", able, able.empty() ? "" : " and",
                       fmt::join(kinds, ", "));
  }

  Engine& engine_;
  const Ask& ask_;
};

}  // namespace

Explanation explainRoom(Engine& engine, const Ask& ask) {
  return RoomExplainer(engine, ask).run();
}

}  // namespace heddle::scheduler
