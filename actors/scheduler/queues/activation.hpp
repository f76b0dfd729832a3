#pragma once

#include <map>
#include <string>
#include <tuple>
#include <vector>

#include <absl/container/btree_map.h>

#include "actors/scheduler/queues/limits.hpp"

namespace heddle::scheduler {

// Decides when an application may start, under the limits on running applications and on masters.
// Until it starts, its asks are not considered.
class Activation {
public:
  void add(App& app, bool alreadyStarted);
  void remove(App& app);

  // Starts the applications that may start, in order, and returns them. One that may not start does
  // not hold up those behind it.
  std::vector<App*> run(wire::Policy::Reader policy);

  // Has the next run check every waiting application, since the limits may have eased.
  void markForRecheck() { due_ = true; }

  // The same, for a change that may come thousands of times in a row, as when nodes register. Many
  // kinds of application are left for the next tick, which checks them anyway.
  void markForRecheckIfFew() {
    constexpr size_t kFew = 100;
    due_ = due_ || waiting_.size() <= kFew;
  }

  // If `ahead` others like it had started first.
  [[nodiscard]] Obstacle obstacleTo(const App& app, wire::Policy::Reader policy,
                                    int64_t ahead = 0) const;
  [[nodiscard]] uint64_t steps() const { return steps_; }  // Applications checked so far.
  [[nodiscard]] bool anyWaiting() const { return !waiting_.empty(); }

private:
  // All that the limits ask about an application.
  struct Kind {
    uint64_t queue;
    std::string user;
    size_t masterPartition;  // Its number plus one, or zero with no master.
    Vector masterNeed;

    explicit Kind(const App& app);
    bool operator<(const Kind& other) const;
  };
  using Place = std::tuple<int64_t, int64_t, uint32_t>;  // By precedence, priority and age.

  static Place placeOf(const App& app);
  void stopWaiting(const App& app);
  std::vector<App*> candidates(wire::Policy::Reader policy);
  void setRunning(App& app, bool running);

  std::map<Kind, absl::btree_map<Place, App*>> waiting_;  // None is empty.
  uint64_t steps_ = 0;
  std::map<std::string, int64_t> runningByUser_;
  bool due_ = false;  // If false, none of `waiting_` could start at the last check.
};

}  // namespace heddle::scheduler
