// The scheduler's sums and indexes equal what a scan of its rows gives, as the comments on their
// fields say. A dry run's copy of the tables has the same rows, and passes the same scan.
#include <algorithm>
#include <bit>
#include <map>
#include <string>
#include <vector>

#include "actors/scheduler/engine.hpp"
#include "actors/scheduler/explain/audit.hpp"
#include "actors/scheduler/queues/ranking.hpp"
#include "tests/fault/checks/check.hpp"
#include "tests/fault/model/table_dump.hpp"

namespace heddle::explorer {
namespace {

class Recount final : public Check {
public:
  Recount(Run& watched, const scheduler::Engine& engine) : Check(watched), engine_(engine) {}

  void checkAll() {
    engine_.forEachApp([this](const scheduler::App& app) { checkApp(app); });
    for (const scheduler::Node& node : engine_.ledger().nodes()) {
      checkNode(node);
    }
    for (const auto& [path, queue] : engine_.queues().queues()) {
      agrees(queue.apps == queues_[&queue].apps && queue.runningApps == queues_[&queue].running,
             "a queue's applications");
      for (const auto& share : queue.shares) {
        checkShare(*share);
      }
    }
    for (const scheduler::Partition& partition : engine_.partitions()) {
      checkPartition(partition);
    }
    agrees(engine_.ledger().containers() == containers_, "the number of containers");
    agrees(engine_.ledger().killDeadlines().size() == warned_, "the deadlines of victims");
  }

private:
  using Vector = scheduler::Vector;
  using Groups = std::map<std::string, std::map<uint32_t, int64_t>>;

  struct QueueSums {
    int64_t apps = 0;
    int64_t running = 0;
  };
  struct ShareSums {
    Vector reserved;
    Vector claimed;
    Vector victimMasters;
    size_t reservations = 0;
    int64_t unpinned = 0;
  };
  struct UserSums {
    Vector used;
    Vector masters;
    Vector victims;
    int64_t apps = 0;
    int64_t waitingAsks = 0;
    bool competes = false;
    scheduler::TournamentEntry first;
  };
  struct PartitionSums {
    Vector total;
    size_t nodes = 0;
    int64_t waitingAsks = 0;
    std::map<size_t, size_t> asksBySize;
    int64_t timeLimited = 0;
    int64_t gangs = 0;
    int64_t privateNodes = 0;
    size_t restartedMasters = 0;
    size_t holds = 0;
    ptrdiff_t pinned = 0;
  };

  void agrees(bool holds, const char* what) const {
    if (!holds) {
      run.fail(fmt::format("the scheduler's rows disagree with {}", what));
    }
  }

  void checkApp(const scheduler::App& app) {
    for (const scheduler::Queue* queue = app.queue; queue != nullptr; queue = queue->parent) {
      ++queues_[queue].apps;
      queues_[queue].running += app.running ? 1 : 0;
    }
    agrees(!app.removed || (!app.running && app.asks.empty() && !app.allocations.empty()),
           "an application's removal");
    if (app.running && app.masterShare != nullptr) {
      users_[app.masterShare->user].masters.add(app.masterNeed);
    }
    Groups groups;
    for (size_t index = 0; const scheduler::Allocation* allocation : app.allocations) {
      const scheduler::Request& request = *allocation->request;
      agrees(allocation->indexInApp == index++, "an application's list of containers");
      used_[allocation->owner].add(request.need, allocation->borrowed ? 0 : 1);
      if (request.group) {
        ++groups[str(request.group->getName())][allocation->groupLocation];
      }
    }
    size_t entries = 0;
    for (const auto& [key, ask] : app.asks) {
      entries += ask->entries();
      checkAsk(*ask);
      for (const scheduler::Hold* hold : ask->holds) {
        checkHold(*hold, groups);
      }
    }
    agrees(app.askEntries == entries, "an application's count of asks");
    agrees(app.groups == groups, "an application's groups");
    for (const auto& share : app.shares) {
      checkAppShare(*share);
    }
  }

  static bool fitsUnderCap(const scheduler::Ask& ask) {
    const scheduler::UserCap* cap = ask.owner->app->cap;
    return cap == nullptr || std::ranges::none_of(cap->bounds, [&](const auto& bound) {
             const int64_t more = ask.request->need[bound.axis] * ask.containersAtOnce();
             return more > 0 && more > bound.cap.most - cap->used[bound.axis];
           });
  }

  void checkAsk(const scheduler::Ask& ask) {
    agrees(ask.slot.has_value() == (ask.count > 0 && ask.owner->app->running), "what waits");
    agrees(std::ssize(ask.holds) <= (ask.slot ? ask.count : 0), "an ask's holds");
    checkPreferences(ask, ask.hosts, ask.untriedHosts);
    checkPreferences(ask, ask.racks, ask.untriedRacks);
    if (!ask.slot) {
      return;
    }
    const scheduler::Partition& partition = *ask.owner->partition;
    PartitionSums& sums = partitions_[&partition];
    ++sums.waitingAsks;
    ++users_[ask.owner->user].waitingAsks;
    users_[ask.owner->user].competes |= fitsUnderCap(ask);
    sums.gangs += ask.request->gang ? 1 : 0;
    sums.timeLimited += ask.request->timeLimitMs > 0 ? 1 : 0;
    sums.restartedMasters += ask.request->forMaster && ask.owner->app->attempt > 1 ? 1 : 0;
    if (ask.sizeBit != scheduler::kOtherSizes) {
      const size_t bit = std::countr_zero(ask.sizeBit);
      ++sums.asksBySize[bit];
      agrees(partition.sizes.at(bit).size == ask.request->need, "the sizes in demand");
    }
    eligible_[ask.owner] |=
        (ask.blocked ? 0 : ask.sizeBit) | (ask.mayReserve ? scheduler::kMayReserve : 0);
  }

  template <class Preferences, class Untried>
  void checkPreferences(const scheduler::Ask& ask, const Preferences& preferences,
                        const Untried& untried) const {
    const auto isThis = [&](const auto& entry) { return entry.lock().get() == &ask; };
    for (const auto& [number, wanted] : preferences) {
      agrees(wanted.count > 0 &&
                 (wanted.watched ? std::ranges::any_of(wanted.location->watchers, isThis)
                                 : std::count(untried.begin(), untried.end(), wanted.location) > 0),
             "the places that an ask watches");
      const auto* place = static_cast<typename Untried::value_type>(wanted.location);
      agrees(std::ranges::any_of(place->namedBy, isThis), "the asks that name a place");
    }
  }

  void checkHold(const scheduler::Hold& hold, Groups& groups) {
    const scheduler::Ask& ask = *hold.ask;
    const scheduler::Request& request = *ask.request;
    int64_t count = 0;
    for (const auto& [node, part] : hold.parts) {
      count += part;
      agrees(node->schedulable && std::ranges::count(node->holds, &hold) == 1, "a node's holds");
      if (request.group) {
        const uint32_t place = request.group->getByRack() ? node->rack->number : node->number;
        groups[str(request.group->getName())][place] += part;
      }
    }
    agrees(hold.count == count && count == ask.containersAtOnce(), "the size of a hold");
    const scheduler::QueueShare* leaf = ask.owner->user->leaf;
    for (const auto* level = leaf; level != nullptr; level = level->parent) {
      (hold.isClaim() ? shares_[level].claimed : shares_[level].reserved).add(request.need, count);
    }
    PartitionSums& sums = partitions_[ask.owner->partition];
    ++sums.holds;
    if (!hold.isClaim()) {
      const bool pinned = hold.kind == scheduler::HoldKind::kPinnedReservation;
      used_[ask.owner].add(request.need, count);
      sums.pinned += pinned ? 1 : 0;
      shares_[leaf].unpinned += pinned ? 0 : 1;
      ++shares_[leaf].reservations;
    }
  }

  void checkAppShare(const scheduler::AppShare& share) {
    const scheduler::SizeSet sizes = eligible_[&share];
    agrees(share.used == used_[&share], "an application's use");
    agrees(share.asks.front().sizes == sizes, "the sizes that an application may be given");
    UserSums& user = users_[share.user];
    ++user.apps;
    user.used.add(share.used);
    if (sizes != 0 && (user.first.sizes == 0 || rankOf(share) < user.first.rank)) {
      user.first.rank = rankOf(share);
    }
    user.first.sizes |= sizes;
  }

  static bool holdsExactly(const scheduler::FreeSpace& space, size_t slot, const Vector& amount,
                           Features features = 0) {
    const auto fits = [&](const Vector& size) {
      return space.find(
                      size, true, [&](size_t found) { return found == slot; }, features)
          .has_value();
    };
    return fits(amount) && !fits(amount.plus({1, 0})) && !fits(amount.plus({0, 1}));
  }

  void checkNode(const scheduler::Node& node) {
    Vector masters;
    size_t victims = 0;
    for (size_t index = 0; const scheduler::Allocation* allocation : node.allocations) {
      const scheduler::Request& request = *allocation->request;
      const int64_t isMaster = request.forMaster ? 1 : 0;
      const int64_t charged = allocation->borrowed ? 0 : 1;
      agrees(allocation->indexInNode == index++, "a node's list of containers");
      agrees(allocation->endsBy == (request.timeLimitMs > 0
                                        ? allocation->startedAt + request.timeLimitMs +
                                              allocation->owner->app->extraGraceMs
                                        : scheduler::kNever),
             "when a container must end");
      masters.add(request.need, isMaster);
      if (allocation->isVictim()) {
        ++victims;
        users_[allocation->owner->user].victims.add(request.need, charged);
        warned_ += allocation->preemption == scheduler::PreemptionState::kWarned ? 1 : 0;
        shares_[allocation->owner->user->leaf].victimMasters.add(request.need, isMaster * charged);
      } else {
        agrees(allocation->killAt == scheduler::kNever && !allocation->victimForMax, "a reprieve");
      }
    }
    Vector claimed;
    for (const scheduler::Hold* hold : node.holds) {
      const auto part = std::ranges::find(hold->parts, &node, &scheduler::Hold::Part::node);
      claimed.add(hold->ask->request->need, hold->isClaim() ? part->count : 0);
    }
    agrees(node.claimed == claimed, "a node's claims");
    containers_ += node.allocations.size();
    agrees(node.masters == masters && node.victims.size() == victims, "a node's containers");
    const scheduler::Partition& partition = *node.partition;
    agrees(holdsExactly(partition.pool.space, node.slot, node.free(), node.features) &&
               holdsExactly(node.rackPool->space, node.rackSlot, node.free(), node.features) &&
               holdsExactly(partition.reservable, node.slot, node.reservable(), node.features),
           "the indexes of free space");
    agrees(node.zone == nullptr ? partition.calendar == nullptr
                                : holdsExactly(node.zone->pool.space, node.zoneSlot, node.free()),
           "the zones of the calendar");
    if (node.countsInTotal) {
      partitions_[&partition].total.add(node.declared);
      ++partitions_[&partition].nodes;
      partitions_[&partition].privateNodes += node.onlyUser.empty() ? 0 : 1;
    }
  }

  void checkShare(const scheduler::QueueShare& share) {
    const ShareSums& sums = shares_[&share];
    agrees(share.reserved == sums.reserved && share.claimed == sums.claimed, "a queue's holds");
    agrees(share.reservations.size() == sums.reservations &&
               sums.unpinned == (share.hasReserved ? 1 : 0),
           "a leaf's reservations");
    agrees(share.parent == nullptr ||
               std::ranges::count(share.parent->staleChildren, &share) == (share.stale ? 1 : 0),
           "the queues that wait to be ranked again");
    Vector masters;
    Vector competingUse;
    double competingWeight = 0;
    int64_t competingUsers = 0;
    int64_t waitingUsers = 0;
    for (const auto& [name, user] : share.byUser) {
      checkUser(user);
      masters.add(user.masters);
      waitingUsers += user.waitingAsks > 0 ? 1 : 0;
      if (user.competes) {
        competingUse.add(user.used);
        competingWeight += user.weight;
        ++competingUsers;
      }
      user.apps.forEach([&](const scheduler::AppShare& app) {
        const bool isListed = share.order == wire::Order::DRF && !app.used.isZero();
        agrees(share.appsWithUse.contains(app.app->id.number) == isListed,
               "the applications that use a leaf");
      });
    }
    agrees(share.masters == masters && share.victimMasterUse == sums.victimMasters,
           "a leaf's masters");
    agrees(share.waitingUsers == waitingUsers && share.competingUse == competingUse &&
               share.competingUsers == competingUsers &&
               std::abs(share.competingWeight - competingWeight) < kEpsilon &&
               (waitingUsers > 0 || share.waitingSince == scheduler::kNever),
           "a leaf's waiting users");
  }

  void checkUser(const scheduler::UserShare& user) {
    const UserSums& sums = users_[&user];
    agrees(user.appCount == sums.apps && sums.apps > 0 && user.used == sums.used &&
               user.masters == sums.masters && user.victimUse == sums.victims &&
               user.waitingAsks == sums.waitingAsks && user.competes == sums.competes,
           "a user's sums");
    agrees(user.apps.front().sizes == sums.first.sizes &&
               (sums.first.sizes == 0 || user.apps.front().rank == sums.first.rank),
           "whose turn it is");
    agrees(std::ranges::count(user.leaf->blockedUsers, &user) == (user.blocked ? 1 : 0),
           "the users at their limits");
    agrees(user.past == nullptr ||
               (user.past->user == &user &&
                user.past->presentMib == user.leaf->partition->dominantShare(user.used)),
           "the load that goes into a user's past use");
  }

  void checkPartition(const scheduler::Partition& partition) {
    PartitionSums& sums = partitions_[&partition];
    agrees(partition.total == sums.total && partition.nodes == sums.nodes &&
               partition.privateNodes == sums.privateNodes,
           "a partition's total");
    agrees(partition.waitingAsks == sums.waitingAsks &&
               partition.timeLimitedAsks == sums.timeLimited &&
               partition.waitingGangs == sums.gangs &&
               partition.restartedMasters.size() == sums.restartedMasters,
           "a partition's waiting asks");
    agrees(partition.reservations.size() + partition.claims.size() == sums.holds &&
               partition.pinnedReservations == sums.pinned,
           "a partition's holds");
    for (size_t bit = 0; bit < partition.sizes.size(); ++bit) {
      agrees(partition.sizes[bit].asks == sums.asksBySize[bit], "the demand for a size");
    }
  }

  const scheduler::Engine& engine_;
  std::map<const scheduler::Queue*, QueueSums> queues_;
  std::map<const scheduler::QueueShare*, ShareSums> shares_;
  std::map<const scheduler::UserShare*, UserSums> users_;
  std::map<const scheduler::Partition*, PartitionSums> partitions_;
  std::map<const scheduler::AppShare*, Vector> used_;
  std::map<const scheduler::AppShare*, scheduler::SizeSet> eligible_;
  size_t containers_ = 0;
  size_t warned_ = 0;
};

class SchedulerTableCheck final : public Check {
public:
  using Check::Check;

private:
  // A wrong sum stays wrong, so looking now and then is enough.
  static constexpr uint64_t kStepsPerRecount = 16;
  static constexpr uint64_t kStepsPerCopy = 10 * kStepsPerRecount;

  struct Deaf final : scheduler::Listener {
    void onPlaced(const scheduler::Placement& /*placement*/) override {}
    void onWarned(const scheduler::Allocation& /*victim*/, scheduler::Millis /*grace*/,
                  const AppId& /*claimant*/) override {}
    void onPreempted(const scheduler::Allocation& /*victim*/) override {}
  };

  void onSchedulerTables(const scheduler::Engine& engine) override {
    if (++steps_ % kStepsPerRecount == 0) {
      Recount(run, engine).checkAll();
    }
    // A copy has most to get wrong while space is being claimed.
    const bool claims = !engine.partitions().front().claims.empty();
    if (steps_ % (claims ? kStepsPerRecount : kStepsPerCopy) == 0 && engine.needsTicks()) {
      checkCopy(engine);
    }
  }

  void checkCopy(const scheduler::Engine& engine) const {
    Deaf listener;
    const scheduler::Engine copy(engine, listener);
    expectEqual("the audit of a copy of the scheduler", audit(copy), "");
    Recount(run, copy).checkAll();
    const TableDump original = dumpTables(engine);
    const TableDump copied = dumpTables(copy);
    const auto [left, right] = std::ranges::mismatch(original, copied);
    expect(left == original.end() && right == copied.end(), "a copy of the scheduler differs in {}",
           left == original.end() ? "size" : left->first);
  }

  uint64_t steps_ = 0;
};

}  // namespace

std::unique_ptr<Check> checkSchedulerTables(Run& run) {
  return std::make_unique<SchedulerTableCheck>(run);
}

}  // namespace heddle::explorer
