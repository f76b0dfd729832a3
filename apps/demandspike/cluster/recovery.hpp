#pragma once

#include <set>

#include "apps/demandspike/cluster/messages.hpp"
#include "apps/demandspike/measure/record.hpp"

// A master has no disk that its successor could read, so its workers keep its results: a few hold
// checkpoints of its Record, and each remembers what it has reported lately.
namespace demandspike {

class Checkpointer {
public:
  explicit Checkpointer(std::string ownNode) : ownNode_(std::move(ownNode)) {}

  // Counts a second. Larger records are saved less often.
  [[nodiscard]] bool isDue() { return --secondsLeft_ <= 0; }

  // To some of `workers`, on as many other nodes as may be.
  void save(heddle::Application& app, Record& record, std::vector<heddle::Container> workers);

  // The last one saved. Every worker of a run that has begun gets one, and so knows that it has.
  void introduce(heddle::Application& app, const heddle::Container& worker) const {
    tell(app, worker, latest_);
  }

private:
  std::string ownNode_;
  Checkpoint latest_;
  int64_t secondsLeft_ = 0;
};

// What a new master has gathered from the workers that it inherited.
class Inheritance {
public:
  void take(const std::string& container, ToMaster message);

  // Counts a second.
  void tick() { ++seconds_; }

  // All `workers` have answered and none is missing, or it has waited long enough.
  [[nodiscard]] bool complete(const std::set<std::string>& workers) const;

  std::optional<Record> record;                              // The latest.
  std::map<std::string, std::vector<std::string>> progress;  // Of each that has answered.

private:
  int seconds_ = 0;
};

}  // namespace demandspike
