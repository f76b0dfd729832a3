#include "actors/scheduler/queues/cohort_tree.hpp"

#include <algorithm>
#include <utility>

namespace heddle::scheduler {
namespace {

// The higher is nearer the root. It looks random, and is the same in every run.
uint64_t heightOf(const Ask& ask) {
  const AskKey& key = ask.request->key;
  uint64_t hash = 0;
  for (const uint64_t part :
       {ask.owner->filedRank.tie, static_cast<uint64_t>(key.priority), key.requestId}) {
    hash = (hash ^ part) * 0x9e3779b97f4a7c15;
    hash ^= hash >> 29U;
  }
  return hash;
}

Ask* summarised(Ask* root) {
  Filing& own = root->filing;
  own.shortest = lengthOf(*root);
  own.newest = root->askedAt;
  for (const Ask* child : {own.left, own.right}) {
    if (child != nullptr) {
      own.shortest = std::min(own.shortest, child->filing.shortest);
      own.newest = std::max(own.newest, child->filing.newest);
    }
  }
  return root;
}

// Those before the turn, and the others.
std::pair<Ask*, Ask*> splitAt(const Turn& turn, Ask* root) {
  if (root == nullptr) {
    return {};
  }
  if (turnOf(*root) < turn) {
    const auto [before, rest] = splitAt(turn, root->filing.right);
    root->filing.right = before;
    return {summarised(root), rest};
  }
  const auto [before, rest] = splitAt(turn, root->filing.left);
  root->filing.left = rest;
  return {before, summarised(root)};
}

Ask* joined(Ask* before, Ask* after) {
  if (before == nullptr || after == nullptr) {
    return before == nullptr ? after : before;
  }
  if (heightOf(*before) > heightOf(*after)) {
    before->filing.right = joined(before->filing.right, after);
    return summarised(before);
  }
  after->filing.left = joined(before, after->filing.left);
  return summarised(after);
}

Ask* treeWithout(const Ask& ask, Ask* root) {
  Filing& own = root->filing;
  if (root == &ask) {
    return joined(std::exchange(own.left, nullptr), std::exchange(own.right, nullptr));
  }
  Ask*& side = turnOf(ask) < turnOf(*root) ? own.left : own.right;
  side = treeWithout(ask, side);
  return summarised(root);
}

Ask* firstUnder(Ask* root, const AskFilter& filter, const Turn* after) {
  for (; root != nullptr && root->filing.shortest <= filter.longest &&
         root->filing.newest >= filter.askedFrom;
       root = root->filing.right) {
    ++root->owner->partition->steps;
    if (after != nullptr && !(*after < turnOf(*root))) {
      continue;
    }
    if (Ask* earlier = firstUnder(root->filing.left, filter, after)) {
      return earlier;
    }
    if (root->askedAt >= filter.askedFrom &&
        (filter.longest == kNever || lengthOf(*root) <= filter.longest)) {
      return root;
    }
  }
  return nullptr;
}

}  // namespace

void addToTree(Cohort& cohort, Ask& ask) {
  const auto [before, after] = splitAt(turnOf(ask), cohort.root);
  cohort.root = joined(joined(before, summarised(&ask)), after);
}

void removeFromTree(Cohort& cohort, Ask& ask) {
  cohort.root = treeWithout(ask, cohort.root);
}

Ask* firstIn(const Cohort& cohort, const AskFilter& filter, const Turn* after) {
  return firstUnder(cohort.root, filter, after);
}

}  // namespace heddle::scheduler
