#pragma once

#include <absl/container/btree_map.h>

#include "actors/scheduler/engine.hpp"
#include "runtime/replay/workload.hpp"

namespace heddle::replay {

// The tasks of one batch that want a container. It plays their master's part: it gives each grant
// to the task that it suits best, and keeps the scheduler's counts true.
class Backlog {
public:
  struct Entry {
    Millis duration = 0;
    Millis since = 0;  // Set back by what it waited before it was preempted.
    const scheduler::Node* host = nullptr;
    uint32_t count = 1;
  };

  explicit Backlog(Owned<wire::Ask> ask)
      : ask_(std::move(ask)), size_(Resources::from(ask_->getSize())) {}

  [[nodiscard]] const Resources& size() const { return size_; }
  [[nodiscard]] bool isGang() const { return ask_->getGang(); }
  [[nodiscard]] bool isMaster() const { return ask_->getForMaster(); }

  void add(const Entry& entry);

  // A task that prefers this node, or else its rack, or else any.
  Entry take(const scheduler::Node& node);

  // Whether the scheduler's counts differ from these.
  [[nodiscard]] bool isStale() const { return totalIsStale_ || !staleHosts_.empty(); }
  void markAllStale();
  void restate(scheduler::Engine& engine, scheduler::App& app);

private:
  using Turn = std::tuple<uint32_t, uint32_t, uint32_t>;  // By rack, host and arrival.

  void count(const scheduler::Node* host, int64_t change);

  Owned<wire::Ask> ask_;
  Resources size_;
  absl::btree_map<Turn, Entry> entries_;
  uint32_t arrivals_ = 0;
  int64_t total_ = 0;
  absl::flat_hash_map<const scheduler::Location*, int64_t> wanted_;
  absl::btree_map<uint32_t, const scheduler::Node*> staleHosts_;
  bool totalIsStale_ = false;
};

}  // namespace heddle::replay
