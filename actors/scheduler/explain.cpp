#include "actors/scheduler/explain.hpp"

#include <cmath>
#include <functional>

#include <fmt/format.h>

#include "actors/model/text.hpp"

namespace heddle::scheduler {
namespace {

constexpr int64_t kMostTried = 10'000;
constexpr size_t kMostNamed = 8;

class Explainer {
public:
  Explainer(Engine& engine, const App& app) : engine_(engine), app_(app) {}

  [[nodiscard]] Explanation ofStart() const {
    const Verdict verdict = engine_.obstacleTo(app_);
    const auto apps = counted(static_cast<uint64_t>(verdict.have), "running application");
    switch (verdict.cause) {
      case Cause::kRunningApps:
        return {"running_apps", fmt::format("queue '{}' has {}, and its limit is {} ({})",
                                            queueName(verdict.queue->path), apps, verdict.limit,
                                            settingName(verdict.queue->path, "max_running_apps"))};
      case Cause::kUserRunningApps:
        return {"user_running_apps",
                fmt::format("{0} has {1}, and their limit is {2} (users.{0}.max_running_apps, or "
                            "scheduling.max_running_apps_per_user)",
                            app_.user, apps, verdict.limit)};
      case Cause::kMasterShare:
      case Cause::kUserMasterShare: {
        const bool own = verdict.cause == Cause::kUserMasterShare;
        const UserShare& user = *app_.masterShare->user;
        return {
            own ? "user_master_share" : "master_share",
            fmt::format(
                "{}masters in queue '{}' use {}, and one more of {} would pass {} limit of {} ({})",
                own ? app_.user + "'s " : "", app_.queue->path,
                sizeText(own ? user.masters : user.leaf->masters), sizeText(app_.masterNeed),
                own ? "that user's" : "its", measureText(verdict.limit, *app_.masterPartition),
                settingName(app_.queue->path, "master_share"))};
      }
      default: return {};
    }
  }

  [[nodiscard]] Explanation ofLimit(const Ask& ask, const Verdict& verdict,
                                    const Vector& extra) const {
    const Share& share = *verdict.queue->shares[ask.owner->partition->number];
    const std::string& path = verdict.queue->path;
    if (verdict.cause == Cause::kQueueMax) {
      return {"queue_max",
              fmt::format("queue '{}' uses {}, and {} more would pass its maximum of {} ({})", path,
                          sizeText(share.used.plus(extra)),
                          sizeText(Vector().plus(ask.request->need, ask.batch())),
                          sizeText(share.max.cappedAt(share.partition->total)),
                          settingName(path, "max"))};
    }
    const double factor = share.rules.getUserLimitFactor();
    const bool byFactor = factor >= 0 && verdict.limit + share.partition->smallest >
                                             share.guaranteed * factor * ask.owner->user->weight;
    return {"user_limit",
            fmt::format("{} uses {} in queue '{}', and their limit there is {} ({})", app_.user,
                        sizeText(ask.owner->user->used.plus(extra)), path,
                        measureText(verdict.limit, *share.partition),
                        settingName(path, byFactor ? "user_limit_factor" : "min_user_share"))};
  }

  [[nodiscard]] Explanation ofAsk(const Ask& ask) const {
    if (const Verdict limit = checkLimits(ask)) {
      return ofLimit(ask, limit, {});
    }
    Explanation explanation = ofRoom(ask);
    if (!ask.holds.empty()) {
      const Hold& hold = *ask.holds.front();
      const std::string where = hold.seats.size() == 1 ? hold.seats.front().node->name
                                                       : counted(hold.seats.size(), "node");
      explanation.cause = hold.preempts ? "preempting" : explanation.cause;
      explanation.text +=
          hold.preempts
              ? fmt::format(
                    "; room is being taken back on {}, within {:g} s (preemption.grace)", where,
                    static_cast<double>(engine_.policy().settings().getPreemption().getGraceMs()) /
                        1000)
              : fmt::format("; it has a reservation on {}", where);
    }
    return explanation;
  }

  [[nodiscard]] Explanation ofRoom(const Ask& ask) const {
    const std::string size = ask.request->size.text();
    const Verdict verdict = engine_.obstacleTo(ask);
    if (ask.request->gang) {
      return {"no_room", fmt::format("its gang needs {} of {} at once, and there is room for {}",
                                     counted(ask.count, "container"), size,
                                     findNodes(ask, ask.count, engine_.ledger()).size())};
    }
    if (verdict.cause == Cause::kLocalityWait) {
      return {"locality_wait",
              fmt::format("the places that it prefers have no room for {}; it looks further in "
                          "{:.1f} s (locality.host_wait, locality.rack_wait)",
                          size, verdict.limit / 1000)};
    }
    const bool constrained = verdict.cause == Cause::kConstraints;
    const Node* roomiest = roomiestFor(ask, constrained);
    const std::string& label = ask.owner->partition->label;
    const std::string nodes =
        std::string(label.empty() ? "no node" : "no node labelled '" + label + "'") +
        (constrained ? " that " + constraintsOf(ask) + " allow" : "");
    if (roomiest == nullptr) {
      return {constrained ? "constraints" : "no_room",
              nodes + " is taking work; see 'heddle nodes'"};
    }
    return {constrained ? "constraints" : "no_room",
            fmt::format("{} has room for {}: the largest free slot is {}, on {}{}", nodes, size,
                        sizeText(roomiest->unused().cappedAt(roomiest->declared)), roomiest->name,
                        roomiest->holds.empty() || roomiest->holds.front()->ask == &ask
                            ? ""
                            : fmt::format(", and that is kept for application {}",
                                          roomiest->holds.front()->ask->owner->app->id.number))};
  }

private:
  [[nodiscard]] std::string sizeText(const Vector& amount) const {
    return engine_.axes().toResources(amount).text();
  }

  // A limit on a dominant share is reached by whichever resource gets there first.
  [[nodiscard]] static std::string measureText(double measure, const Partition& partition) {
    const std::string memory = memoryText(std::llround(measure));
    const double coreWorth = partition.worth[kCoresAxis];
    return coreWorth > 0
               ? fmt::format("{} or {}", amountText(kCores, std::llround(measure / coreWorth)),
                             memory)
               : memory;
  }

  [[nodiscard]] std::string constraintsOf(const Ask& ask) const {
    std::vector<std::string_view> kinds;
    for (const auto& [applies, kind] : {std::pair(!ask.relax, "hosts and racks"),
                                        {!app_.avoided.empty(), "places to avoid"},
                                        {static_cast<bool>(ask.request->group), "group rules"}}) {
      if (applies) {
        kinds.emplace_back(kind);
      }
    }
    return kinds.empty() ? "its user's rights" : fmt::format("its {}", fmt::join(kinds, " and "));
  }

  // The node that comes nearest to having room. Only someone who asks why pays for this scan.
  [[nodiscard]] static const Node* roomiestFor(const Ask& ask, bool onlyAccepted) {
    const Node* best = nullptr;
    std::pair<double, double> bestFit{-1, 0};
    for (const Node* node : ask.owner->partition->pool.nodes) {
      const Vector& need = ask.request->need;
      const Vector unused = node->unused();
      std::pair<double, double> fit{HUGE_VAL, ask.owner->partition->measure(unused)};
      for (size_t axis = 0; axis < need.width(); ++axis) {
        fit.first = need[axis] > 0 ? std::min(fit.first, static_cast<double>(unused[axis]) /
                                                             static_cast<double>(need[axis]))
                                   : fit.first;
      }
      if (node->offering && node->partition == ask.owner->partition &&
          (!onlyAccepted || accepts(ask, *node)) && fit > bestFit) {
        best = node;
        bestFit = fit;
      }
    }
    return best;
  }

  Engine& engine_;
  const App& app_;
};

std::string listNodes(const std::vector<Node*>& nodes) {
  std::map<uint32_t, std::pair<std::string_view, size_t>> counts;
  for (const Node* node : nodes) {
    counts[node->number] = {node->name, counts[node->number].second + 1};
  }
  std::vector<std::string> parts;
  for (const auto& [number, entry] : counts) {
    if (parts.size() == kMostNamed) {
      parts.push_back("and on " + counted(counts.size() - kMostNamed, "more node"));
      break;
    }
    parts.push_back(fmt::format("{} on {}", entry.second, entry.first));
  }
  return fmt::format("{}", fmt::join(parts, ", "));
}

Explanation tryAsk(Engine& engine, const App& app, const Ask& ask) {
  const Explainer explainer(engine, app);
  const Vector& need = ask.request->need;
  auto nodes = findNodes(ask, std::min(ask.count, kMostTried), engine.ledger());
  size_t allowed = 0;
  Verdict limit;
  while (!(limit = checkLimits(ask, Vector().plus(need, static_cast<int64_t>(allowed)))) &&
         allowed + ask.batch() <= nodes.size()) {
    allowed += ask.batch();
  }
  nodes.resize(allowed);
  const std::string where = fmt::format("{} of {} would start now in queue '{}'{}", allowed,
                                        counted(ask.count, "container"), app.queue->path,
                                        nodes.empty() ? "" : ": " + listNodes(nodes));
  if (std::ssize(nodes) == std::min(ask.count, kMostTried)) {
    return {"none", (ask.count > kMostTried ? "at least " : "") + where};
  }
  for (Node* node : nodes) {
    Ledger::pencilIn(ask, *node, 1);
  }
  const Explanation rest =
      limit ? explainer.ofLimit(ask, limit, Vector().plus(need, std::ssize(nodes)))
            : explainer.ofRoom(ask);
  for (Node* node : nodes) {
    Ledger::pencilIn(ask, *node, -1);
  }
  return {rest.cause, fmt::format("{}; {}{}", where, nodes.empty() ? "" : "then ", rest.text)};
}

}  // namespace

Explanation explain(Engine& engine, const App& app) {
  const Explainer explainer(engine, app);
  if (!app.running) {
    return explainer.ofStart();
  }
  for (const auto& [key, ask] : app.asks) {
    if (ask->count > 0) {
      return explainer.ofAsk(*ask);
    }
  }
  return {"none", "it has all that it has asked for"};
}

Explanation tryAsks(Engine& engine, wire::DryRun::Reader trial) {
  App& app = engine.admit(trial.getAttempt());
  engine.suspend(app);
  Explanation result = Explainer(engine, app).ofStart();
  if (result.cause.empty()) {
    engine.avoid(app, strings(trial.getAvoid()));
    for (const auto ask : trial.getAsks()) {
      engine.ask(app, ask);
    }
    result = app.askEntries == 0 ? Explanation{"none", "it would start now"}
                                 : tryAsk(engine, app, *app.asks.begin()->second);
  }
  engine.remove(app);
  return result;
}

}  // namespace heddle::scheduler
