#pragma once

#include <map>
#include <string>

#include "actors/scheduler/index/axes.hpp"
#include "actors/scheduler/state/tables.hpp"

// The caps on what a user holds over all queues and partitions. Unlike a queue's user limit, a cap
// is never passed, and reservations and claims count against it.
namespace heddle::scheduler {

// Owns the row of each capped user.
class UserCaps {
public:
  UserCaps() = default;
  UserCaps(const UserCaps&) = delete;
  UserCaps& operator=(const UserCaps&) = delete;

  // An application's containers come and go with it. It may have no holds meanwhile, nor be
  // running.
  void attach(App& app, wire::Policy::Reader policy, const Axes& axes);
  void detach(App& app);

  // For when resources may have gained or lost their axes.
  void resolve(const Axes& axes);

  // A node that is suspect when it is first offered dates from an earlier scheduler, and its
  // containers are unknown until it registers or is given up.
  void onOffer(const std::string& node, bool isNew, wire::NodeState state, const Vector& capacity);
  void copyUnreportedNodes(const UserCaps& original);

  // Lets the asks that a cap has kept from reserving try again, where it has eased. This may touch
  // every waiting ask of a user, so it is done at ticks and not whenever a container ends.
  void retryReserving();

  [[nodiscard]] const std::map<std::string, UserCap>& byUser() const { return byUser_; }
  [[nodiscard]] UserCap& of(const std::string& user) { return byUser_.at(user); }

private:
  std::map<std::string, UserCap> byUser_;
  std::map<std::string, Vector> unreportedNodes_;
  Vector unreported_;  // The sum of those.
};

// Adds to a capped user's `used` or `held`. A negative charge unblocks what the cap had blocked.
void chargeCap(UserCap& cap, Vector UserCap::* sum, const Vector& amount, int64_t times);

// The cap, if any, that the user would pass with `more` containers of this ask besides all that
// they use and hold. Its application must have a cap.
const UserCap::Bound* boundPassedBy(const Ask& ask, int64_t more);

// Only a capped user's asks are counted there.
inline bool isCappedAndWaiting(const UserShare& user) {
  return !user.neededAtOnce.empty();
}

inline bool passesCap(const Ask& ask, int64_t more) {
  return ask.owner->app->cap != nullptr && boundPassedBy(ask, more) != nullptr;
}

// How much the ask's next container, or its gang, adds to what the user has and holds.
inline int64_t containersToAdd(const Ask& ask) {
  return ask.holds.empty() ? ask.containersAtOnce() : 0;
}

// Whether one more claim for the ask would pass a cap. It takes the place of any reservation.
inline bool claimPassesCap(const Ask& ask) {
  return passesCap(ask, reservationOf(ask) != nullptr ? 0 : ask.containersAtOnce());
}

// How many of so many containers like the ask's could ever run beside the user's present ones and
// `besides`.
int64_t countWithinCap(const Ask& ask, int64_t count, const Vector& besides);

// As much of `room` as the user's caps leave them.
Vector roomWithinCap(const App& app, Vector room);

// The cap, if any, of which the user's masters would take too much if this one started, after
// `ahead` others like it.
const UserCap::Bound* boundPassedByMaster(const App& app, int64_t ahead = 0);

// Blocks the user's asks of this size in the ask's leaf, and leaves their other work its turns.
void blockByCap(Ask& ask);

}  // namespace heddle::scheduler
