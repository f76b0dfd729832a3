// Each episode begins and ends with a settled leader, and checks how soon that comes about.
#include "tests/fault/election/story.hpp"

#include <algorithm>

#include "actors/model/error.hpp"
#include "tests/fault/election/world.hpp"

namespace heddle::explorer {
namespace {

using namespace std::chrono_literals;

class ElectionStory {
public:
  ElectionStory(uint64_t seed, bool trace) : dice_(seed), world_(dice_, trace) {}

  void run() {
    for (int64_t count = dice_.between(2, 3); count > 0; --count) {
      world_.start();
    }
    awaitLeaderOtherThan(nullptr, 100ms, "at the start");
    for (int episode = 0; episode < 3; ++episode) {
      world_.runFor(500ms + dice_.upTo(500ms));
      Manager& leader = *world_.leader();
      switch (dice_.between(0, 5)) {
        case 0: kill(leader); break;
        case 1: stop(leader); break;
        case 2: cutOff(leader); break;
        case 3: accuseWrongly(leader); break;
        case 4: strainEtcd(leader); break;
        default: storm();
      }
    }
  }

private:
  using Manager = ElectionWorld::Manager;

  // Peers keep arriving at every manager that believes that it leads.
  void pass(Duration time) {
    for (const Duration end = world_.now() + time; world_.now() < end;) {
      for (Manager* manager : world_.living()) {
        if (manager->candidate.standing().termEnd && dice_.oneIn(4)) {
          world_.askToConfirm(*manager);
        }
      }
      world_.runFor(std::min<Duration>(dice_.upTo(100ms), end - world_.now()));
    }
  }

  void awaitLeaderOtherThan(const Manager* former, Duration limit, const char* when) {
    pass(limit);
    if (world_.leader() == nullptr || world_.leader() == former) {
      throw Error("there was no new leader within {} ms {}", limit.count(), when);
    }
  }

  void kill(Manager& leader) {
    world_.note(leader.name + " is killed");
    leader.alive = false;
    world_.accuse(leader);
    awaitLeaderOtherThan(&leader, 50ms, "of a kill");
    world_.start();
  }

  void stop(Manager& leader) {
    world_.note(leader.name + " is stopped");
    world_.stop(leader);
    awaitLeaderOtherThan(&leader, 150ms, "of a stop");
    world_.start();
  }

  void cutOff(Manager& leader) {
    world_.note(leader.name + " is cut off");
    leader.cutOff = true;
    awaitLeaderOtherThan(&leader, EtcdModel::kLease + EtcdModel::kSweepInterval + 150ms,
                         "of a cut");
    heal();
  }

  void accuseWrongly(Manager& leader) {
    world_.note(leader.name + " is taken for dead");
    world_.accuse(leader);
    awaitLeaderOtherThan(&leader, 300ms, "of wrong evidence");
    if (leader.alive) {
      throw Error("{} was slow to learn that it was deposed", leader.name);
    }
  }

  // None of this may cost the leader its place, or keep a peer out for long.
  void strainEtcd(Manager& leader) {
    world_.note("etcd is strained");
    const auto member = static_cast<size_t>(dice_.between(0, ElectionWorld::kMembers - 1));
    switch (dice_.between(0, 3)) {
      case 0: world_.weather = {.longestDelay = 400ms}; break;
      case 1: world_.weather = {.longestDelay = 300ms, .refusingMember = member}; break;
      case 2: world_.weather = {.longestDelay = 300ms, .hangingMember = member}; break;
      default: world_.weather = {.refusingMember = member}; world_.electInEtcd(2s);
    }
    pass(6s);
    world_.weather = {};
    world_.runFor(500ms);
    if (world_.leader() != &leader) {
      throw Error("{} lost its place, though etcd was only slow", leader.name);
    }
    if (leader.candidate.standing().confirmed != leader.confirmationsAt.size()) {
      throw Error("{} keeps a peer waiting", leader.name);
    }
  }

  void storm() {
    world_.note("a storm begins");
    for (int64_t count = dice_.between(5, 15); count > 0; --count) {
      strike(*dice_.among(world_.living()));
      pass(dice_.upTo(1500ms));
    }
    world_.note("the storm ends");
    heal();
    // What was sent meanwhile may yet arrive, and leave a lease that nobody renews.
    awaitLeaderOtherThan(nullptr, 12s, "of a storm");
  }

  void strike(Manager& manager) {
    switch (dice_.between(0, 6)) {
      case 0: manager.cutOff = !manager.cutOff; break;
      case 1: manager.pausedUntil = world_.now() + dice_.upTo(5s); break;
      case 2: world_.accuse(manager); break;
      case 3: world_.electInEtcd(dice_.upTo(4s)); break;
      case 4:
        manager.alive = false;
        world_.accuse(manager);
        world_.start();
        break;
      default:
        world_.weather = {.longestDelay = dice_.upTo(600ms),
                          .mishapOdds = dice_.between(2, 8),
                          .isFull = dice_.oneIn(5)};
    }
  }

  void heal() {
    world_.weather = {};
    for (Manager* manager : world_.living()) {
      manager->cutOff = false;
    }
  }

  Dice dice_;
  ElectionWorld world_;
};

}  // namespace

void exploreElection(uint64_t seed, bool trace) {
  ElectionStory(seed, trace).run();
}

}  // namespace heddle::explorer
