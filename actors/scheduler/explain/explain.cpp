#include "actors/scheduler/explain/explain.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "actors/model/text.hpp"
#include "actors/policy/amounts.hpp"
#include "actors/policy/shares.hpp"
#include "actors/scheduler/explain/explain_cap.hpp"
#include "actors/scheduler/explain/explain_reservation.hpp"
#include "actors/scheduler/explain/standing.hpp"
#include "actors/scheduler/placement/node_search.hpp"
#include "actors/scheduler/preemption/between_users.hpp"
#include "actors/scheduler/preemption/entitlements.hpp"

namespace heddle::scheduler {
namespace {

// A queue that sets no lower maximum has its parent's.
const QueueShare& ownerOfMaximum(const QueueShare& share, const Vector& excess) {
  bool inherited = share.parent != nullptr && share.parent->capped;
  for (size_t axis = 0; inherited && axis < excess.width(); ++axis) {
    inherited = excess[axis] == 0 || share.parent->max[axis] == share.max[axis];
  }
  // NOLINTNEXTLINE(bugprone-return-const-ref-from-parameter): shares live in the tree of queues.
  return inherited ? ownerOfMaximum(*share.parent, excess) : share;
}

// Without the resource that stays as it is.
std::string growthText(const Resources& more) {
  if (more.milliCores > 0 && more.memoryMib > 0) {
    return more.text();
  }
  return more.milliCores > 0 ? amountText(kCores, more.milliCores) : memoryText(more.memoryMib);
}

double secondsOf(auto milliseconds) {
  return static_cast<double>(milliseconds) / 1000;
}

// Whose turn it is matters only to work that could have the next space to come free.
bool competesForSpace(const Ask& ask, const std::string& cause) {
  const Partition& partition = *ask.owner->partition;
  return cause != "calendar" && cause != "locality_wait" && cause != "user_cap" &&
         std::ranges::any_of(partition.pool.nodes, [&](const Node* node) {
           return node->partition == &partition && node->schedulable &&
                  ask.request->need.fitsIn(node->capacity) && meetsConstraints(ask, *node);
         });
}

class Explainer {
public:
  Explainer(Engine& engine, const App& app, Subject subject)
      : engine_(engine), app_(app), isDryRun_(subject == Subject::kDryRun) {}

  [[nodiscard]] Explanation ofStart() const {
    const Obstacle obstacle = engine_.obstacleTo(app_);
    const auto apps = counted(static_cast<uint64_t>(obstacle.have), "running application");
    switch (obstacle.cause) {
      case Cause::kRunningApps:
        return {"running_apps", fmt::format("queue '{}' has {}, and its limit is {} ({})",
                                            queueName(obstacle.queue->path), apps, obstacle.limit,
                                            ownSetting(*obstacle.queue, "max_running_apps"))};
      case Cause::kUserRunningApps:
        return {"user_running_apps",
                fmt::format("{0} has {1}, and their limit is {2} (users.{0}.max_running_apps, or "
                            "scheduling.max_running_apps_per_user)",
                            app_.user, apps, obstacle.limit)};
      case Cause::kUserCap: return explainCapOnMasters(app_);
      case Cause::kMasterShare:
      case Cause::kUserMasterShare: {
        const bool own = obstacle.cause == Cause::kUserMasterShare;
        const UserShare& user = *app_.masterShare->user;
        const std::string& label = app_.masterPartition->label;
        const bool byLabel = boundsFor(user.leaf->rules, label).getOwnMasterShare();
        const Vector& masters = own ? user.masters : user.leaf->masters;
        return {
            own ? "user_master_share" : "master_share",
            fmt::format(
                "{}masters in queue '{}' use {}, and one more of {} would pass {} limit of {} ({})",
                own ? app_.user + "'s " : "", app_.queue->path, text(masters),
                text(app_.masterNeed), own ? "that user's" : "its",
                limitText(obstacle.limit, *app_.masterPartition, masters.plus(app_.masterNeed)),
                inheritedSetting(*app_.queue,
                                 byLabel ? "label." + label + ".master_share" : "master_share"))};
      }
      default: return {"none", "it is about to start"};
    }
  }

  [[nodiscard]] Explanation ofAsk(const Ask& ask) const {
    const Obstacle limit = checkLimits(ask);
    if (limit.cause == Cause::kUserCap) {
      return explainCap(ask);
    }
    Explanation explanation = !limit                            ? explainRoom(engine_, ask)
                              : limit.cause == Cause::kQueueMax ? ofMaximum(ask, limit)
                                                                : ofUserLimit(ask, limit);
    if (hasClaims(ask)) {
      return {"preempting", explanation.text + "; " + ofClaims(ask)};
    }
    if (const Hold* reservation = reservationOf(ask)) {
      explanation.text +=
          fmt::format("; the scheduler {} space for it on {}", isDryRun_ ? "would keep" : "keeps",
                      nodesOf({&reservation, 1}));
      explanation.text += isDryRun_ ? "" : describeWaitOf(engine_, *reservation);
    }
    // Preemption cannot ease a limit, unless it is the maximum of a parent that other queues share.
    const bool mightHelp = limit ? limit.queue != app_.queue : explanation.cause != "busy";
    if (const std::string reason = mightHelp ? ofNoPreemption(ask) : ""; !reason.empty()) {
      explanation.text += fmt::format("; nothing {} preempted for it, since {}",
                                      isDryRun_ ? "would be" : "is", reason);
    }
    if (const std::string reason = explanation.cause == "busy" ? "" : ofNoneFromUsers(ask);
        !reason.empty()) {
      explanation.text += fmt::format("; no other user of its queue {} preempted, since {}",
                                      isDryRun_ ? "would be" : "is", reason);
    } else if (const std::string other = explanation.cause == "busy" ? "" : ofNoneByPriority(ask);
               !other.empty()) {
      explanation.text += fmt::format("; nothing in its queue {} preempted, since {}",
                                      isDryRun_ ? "would be" : "is", other);
    }
    return explanation;
  }

private:
  [[nodiscard]] std::string text(const Vector& amount, const Vector& need = {}) const {
    return sizeText(engine_, amount, need);
  }

  // A queue that was made on demand has no settings but those of its template, or of its parent.
  [[nodiscard]] std::string ownSetting(const Queue& queue, const std::string& key) const {
    const bool hasTable = queue.parent == nullptr || engine_.policy().isConfigured(queue.path) ||
                          !templateOf(queue).empty();
    return inheritedSetting(queue, hasTable ? key : "child_" + key);
  }

  [[nodiscard]] std::string inheritedSetting(const Queue& queue, const std::string& key) const {
    if (queue.parent == nullptr || engine_.policy().isConfigured(queue.path)) {
      return settingName(queue.path, key);
    }
    const std::string table = templateOf(queue);
    return table.empty() ? inheritedSetting(*queue.parent, key) : table + "." + key;
  }

  [[nodiscard]] std::string templateOf(const Queue& queue) const {
    return engine_.policy().templateName(queue.path, queue.settings->getIsParent());
  }

  [[nodiscard]] Explanation ofMaximum(const Ask& ask, const Obstacle& obstacle) const {
    const Partition& partition = *ask.owner->partition;
    const Vector more = Vector().plus(ask.request->need, ask.containersAtOnce());
    const auto heldIn = [&](const QueueShare& level) {
      return hasClaims(ask)
                 ? level.reserved
                 : level.reserved.plus(level.claimed).without(ask.holds.empty() ? Vector() : more);
    };
    const QueueShare& lowest = *obstacle.queue->shares[partition.number];
    const QueueShare& share = ownerOfMaximum(
        lowest,
        lowest.used.without(lowest.reserved).plus(heldIn(lowest)).plus(more).without(lowest.max));
    const Vector held = heldIn(share);
    const bool byLabel = boundsFor(share.rules, partition.label).getLabel().size() > 0;
    const Axes& axes = engine_.axes();
    return {
        "queue_max",
        fmt::format(
            "queue '{}' uses {}{}, and {} more would pass its maximum of {} ({})",
            queueName(share.queue->path), text(share.used.without(share.reserved), more),
            held.isZero() ? "" : fmt::format(", with {} kept for work that waits", text(held)),
            text(more),
            amountsText(limitsIn(axes.toResources(share.max), axes.toResources(partition.total))),
            ownSetting(*share.queue, byLabel ? "label." + partition.label + ".max" : "max"))};
  }

  [[nodiscard]] Explanation ofUserLimit(const Ask& ask, const Obstacle& obstacle) const {
    const UserShare& user = *ask.owner->user;
    const QueueShare& leaf = *user.leaf;
    const double factor = leaf.userLimitFactor;
    const bool byFactor =
        factor >= 0 && leaf.guaranteeMib > 0 &&
        obstacle.limit + leaf.partition->smallestMib > leaf.guaranteeMib * factor * user.weight;
    const Vector used =
        user.used.plus(ask.request->need, ask.holds.empty() ? 0 : -ask.containersAtOnce());
    return {"user_limit",
            fmt::format(
                "{} uses {} in queue '{}', and their limit there is {} ({}{})", app_.user,
                text(used), leaf.queue->path, limitText(obstacle.limit, *leaf.partition, used),
                inheritedSetting(*leaf.queue, byFactor ? "user_limit_factor" : "min_user_share"),
                user.weight == 1 ? "" : " and user_weights")};
  }

  // A limit on a dominant share is reached by whichever resource in use gets there first.
  [[nodiscard]] std::string limitText(double shareMib, const Partition& partition,
                                      const Vector& inUse) const {
    std::vector<std::string> amounts;
    for (size_t axis = 0; axis < inUse.width(); ++axis) {
      if (inUse[axis] > 0 && partition.mibPerUnit[axis] > 0) {
        amounts.push_back(fineAmountText(engine_.axes().nameOf(axis),
                                         wholeUnits(shareMib, partition.mibPerUnit[axis])));
      }
    }
    return fmt::format("{}", fmt::join(amounts, " or "));
  }

  [[nodiscard]] static std::string nodesOf(std::span<const Hold* const> holds) {
    std::set<std::string> names;
    for (const Hold* hold : holds) {
      for (const auto& part : hold->parts) {
        names.insert(part.node->name);
      }
    }
    return names.size() == 1 ? *names.begin() : counted(names.size(), "node");
  }

  [[nodiscard]] std::string ofClaims(const Ask& ask) const {
    const auto claims = std::ssize(ask.holds);
    return fmt::format(
        "room {}{} taken back on {}, within {:g} s (preemption.grace)",
        ask.request->gang || claims == ask.count ? "" : fmt::format("for {} more ", claims),
        isDryRun_ ? "would be" : "is being", nodesOf(ask.holds),
        secondsOf(engine_.policy().settings().getPreemption().getGraceMs()));
  }

  // Why nothing is preempted. Empty if no other queue runs anything, or no round has seen the ask.
  [[nodiscard]] std::string ofNoPreemption(const Ask& ask) const {
    const QueueShare& leaf = leafOf(ask);
    const QueueShare& root = *leaf.partition->root;
    if (root.used.without(root.reserved) == leaf.used.without(leaf.reserved)) {
      return "";
    }
    if (!engine_.policy().settings().getPreemption().getEnabled()) {
      return "preemption is off (preemption.enabled)";
    }
    const std::string& path = leaf.queue->path;
    switch (whyNoPreemption(ask, engine_.policy().settings().getPreemption(), engine_.now())) {
      case NoPreemption::kLowUtilisation:
        return "too little of the cluster is in use (preemption.min_utilisation)";
      case NoPreemption::kNotDue:
        return fmt::format(
            "queue '{}' would then have more than it is due: it uses {}, and is "
            "guaranteed {}",
            path, text(leaf.used.without(leaf.reserved), ask.request->need),
            text(guaranteeOf(leaf), ask.request->need));
      case NoPreemption::kNotReclaimed:
        return fmt::format(
            "queue '{}' does not take that much of its share back, or not yet ({} "
            "and reclaim_up_to)",
            path, inheritedSetting(*leaf.queue, "reclaim_after"));
      case NoPreemption::kUserLimit:
        return fmt::format("{} would then be over their limit in queue '{}'", app_.user, path);
      case NoPreemption::kProtected:
        return "what is in its way started in its turn, and is left to run while demand is steady";
      case NoPreemption::kNoVictims: return ofNoVictims(leaf);
      default: return "";
    }
  }

  [[nodiscard]] static std::string ofNoneByPriority(const Ask& ask) {
    if (!leafOf(ask).rules.getPreemptByPriority()) {
      return "";
    }
    switch (whyNoneFromUsers(ask)) {
      case NoPreemption::kProtected:
        return "work of a lower priority started in its turn, and is left to run for now";
      case NoPreemption::kNoVictims:
        return "work of a lower priority would not make room for it, and masters are kept";
      default: return "";
    }
  }

  [[nodiscard]] std::string ofNoneFromUsers(const Ask& ask) const {
    const QueueShare& leaf = leafOf(ask);
    if (!leaf.rules.getPreemptUsers() || leaf.byUser.size() < 2) {
      return "";
    }
    if (!engine_.policy().settings().getPreemption().getEnabled()) {
      return "preempt_users does nothing while preemption is off (preemption.enabled)";
    }
    if (!leaf.rules.getPreemptable()) {
      return fmt::format("preempt_users does nothing in a queue that is exempt ({})",
                         inheritedSetting(*leaf.queue, "preemptable"));
    }
    switch (whyNoneFromUsers(ask)) {
      case NoPreemption::kNotDue: return app_.user + " has their part of what the queue holds";
      case NoPreemption::kProtected:
        return "their work started in its turn, and is left to run while demand is steady";
      case NoPreemption::kNoVictims:
        return fmt::format(
            "what they could spare{} would not make room for it, and they keep their masters and "
            "any work whose priority passes its own",
            leaf.order == wire::Order::FIFO ? " above their limits" : "");
      default: return "";
    }
  }

  [[nodiscard]] std::string ofNoVictims(const QueueShare& taker) const {
    bool borrowed = false;
    std::string exempt;
    for (const auto& [path, queue] : engine_.queues().queues()) {
      const QueueShare& share = *queue.shares[taker.partition->number];
      const Vector excess = share.used.without(share.reserved).without(guaranteeOf(share));
      if (queue.children.empty() && &share != &taker &&
          taker.partition->dominantShare(excess) > 0) {
        borrowed = true;
        if (!share.rules.getPreemptable() && exempt.empty()) {
          exempt = fmt::format("; queue '{}' is exempt ({})", path,
                               inheritedSetting(queue, "preemptable"));
        }
      }
    }
    return borrowed ? "evicting all that may be evicted would not make room for it" + exempt
                    : "no other queue is over its guarantee";
  }

  Engine& engine_;
  const App& app_;
  bool isDryRun_;
};

}  // namespace

std::string sizeText(const Engine& engine, const Vector& amount, const Vector& need) {
  return textBeside(engine.axes().toResources(amount), engine.axes().toResources(need));
}

Explanation explain(Engine& engine, const App& app, Subject subject) {
  const Explainer explainer(engine, app, subject);
  if (!app.running) {
    return explainer.ofStart();
  }
  for (const auto& [key, ask] : app.asks) {
    if (ask->count > 0) {
      Explanation explanation = explainer.ofAsk(*ask);
      explanation.text += describeLoans(engine, *ask);
      explanation.text += competesForSpace(*ask, explanation.cause) ? describeStanding(*ask) : "";
      if (const auto& grows = ask->request->grows) {
        explanation.text = fmt::format("{} waits to grow by {}: {}", grows->text(),
                                       growthText(ask->request->size), explanation.text);
      }
      return explanation;
    }
  }
  return {"none", "it has all that it has asked for"};
}

}  // namespace heddle::scheduler
