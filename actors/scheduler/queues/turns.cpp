#include "actors/scheduler/queues/turns.hpp"

#include <algorithm>
#include <functional>
#include <map>
#include <string_view>
#include <tuple>
#include <utility>

#include "actors/scheduler/queues/ranking.hpp"

namespace heddle::scheduler {
namespace {

struct ListedTurn {
  int64_t tier = 0;
  size_t rotation = 0;
  double standing = 0;
  size_t latest = 0;  // The last index of this application and those that its user puts before it.
  size_t ownPlace = 0;
  size_t index = 0;

  bool operator<(const ListedTurn& other) const {
    return std::tie(tier, rotation, standing, latest, ownPlace) <
           std::tie(other.tier, other.rotation, other.standing, other.latest, other.ownPlace);
  }
};

double standingInAllPartitions(const App& app) {
  double standing = 0;
  for (const auto& share : app.queue->shares) {
    const auto user = share->byUser.find(app.user);
    standing += user == share->byUser.end() ? 0 : standingOf(user->second);
  }
  return standing;
}

// `own` are the indexes of one user's applications in one leaf.
void addTurnsOfUser(std::span<const App* const> apps, std::vector<size_t>& own,
                    std::vector<ListedTurn>& turns) {
  std::ranges::stable_sort(own, std::greater(), [&](size_t index) {
    return std::pair(apps[index]->precedence, apps[index]->priority);
  });
  const App& first = *apps[own.front()];
  const bool byUsers = first.queue->settings->getOrder() == wire::Order::USERS;
  ListedTurn turn{.standing = byUsers ? standingInAllPartitions(first) : 0};
  for (const size_t index : own) {
    turn.tier = -int64_t{apps[index]->precedence};
    turn.latest = std::max(turn.latest, index);
    turn.index = index;
    turns.push_back(turn);
    ++turn.ownPlace;
    turn.rotation += byUsers ? 1 : 0;
  }
}

}  // namespace

std::vector<size_t> orderOfTurns(std::span<const App* const> apps) {
  struct Leaf {
    std::vector<size_t> places;
    std::map<std::string_view, std::vector<size_t>> byUser;
  };
  std::map<uint64_t, Leaf> leaves;
  for (size_t index = 0; index < apps.size(); ++index) {
    Leaf& leaf = leaves[apps[index]->queue->number];
    leaf.places.push_back(index);
    leaf.byUser[apps[index]->user].push_back(index);
  }
  std::vector<size_t> order(apps.size());
  for (auto& [number, leaf] : leaves) {
    std::vector<ListedTurn> turns;
    for (auto& [user, own] : leaf.byUser) {
      addTurnsOfUser(apps, own, turns);
    }
    std::sort(turns.begin(), turns.end());
    for (size_t place = 0; place < turns.size(); ++place) {
      order[leaf.places[place]] = turns[place].index;
    }
  }
  return order;
}

}  // namespace heddle::scheduler
