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

  // Call it once a second. Larger records are saved less often.
  [[nodiscard]] bool isDue() { return --secondsLeft_ <= 0; }

  // Sends a checkpoint to a few of `workers`, spread over nodes other than the master's.
  void save(heddle::Application& app, Record& record, std::vector<heddle::Container> workers);

  // Every worker of a run that has begun holds a checkpoint, so that a new master can tell.
  void sendLatest(heddle::Application& app, const heddle::Container& worker) const {
    tell(app, worker, latest_);
  }

private:
  std::string ownNode_;
  Checkpoint latest_;
  int64_t secondsLeft_ = 0;
};

// What a new master has gathered from the workers that it inherited.
class Recovery {
public:
  void take(const std::string& container, ToMaster message);

  // Call it once a second.
  void tick() { ++seconds_; }

  // All `workers` have answered and none is missing, or it has waited long enough.
  [[nodiscard]] bool complete(const std::set<std::string>& workers) const;

  std::optional<Record> record;                              // From the latest checkpoint.
  std::map<std::string, std::vector<std::string>> progress;  // By worker that has answered.

private:
  int seconds_ = 0;
};

}  // namespace demandspike
