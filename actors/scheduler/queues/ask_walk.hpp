#pragma once

#include <cstdint>
#include <memory>
#include <string_view>
#include <vector>

#include "actors/scheduler/queues/cohorts.hpp"

namespace heddle::scheduler {

// Goes through the asks of some cohorts in turn, and reads only those that it reaches. Asks may be
// placed meanwhile, but none may be filed.
class AskWalk {
public:
  enum class Of : uint8_t { kOneUser, kOneLeaf };

  explicit AskWalk(Of of) : of_(of) {}

  void add(const std::shared_ptr<Cohort>& cohort, const AskFilter& filter = {});
  void addAllOf(const UserShare& user);
  // It is reached even if its cohort is skipped, and only once.
  void add(Ask& ask);

  [[nodiscard]] bool empty() const { return heap_.empty(); }
  [[nodiscard]] Ask& front() const { return *heap_.front().ask; }

  // Each leaves the front. Of the rest of its cohort, the second keeps only those that pass this
  // filter too, and the third none.
  void next() { next({}); }
  void next(const AskFilter& filter);
  void skipCohort() { next({.askedFrom = kNever}); }

private:
  struct Head {
    Rank amongUsers;  // This and `user` are as from turnInLeaf, or the same for all.
    std::string_view user;
    Turn turn;
    std::shared_ptr<Ask> ask;
    std::shared_ptr<Cohort> cohort;  // Null if the ask was added alone.
    AskFilter filter;
  };

  static bool isLater(const Head& a, const Head& b);
  void push(Ask* ask, std::shared_ptr<Cohort> cohort, const AskFilter& filter);

  Of of_;
  std::vector<Head> heap_;
};

}  // namespace heddle::scheduler
