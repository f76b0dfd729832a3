#pragma once

#include <deque>
#include <map>
#include <set>

#include <absl/container/btree_map.h>
#include <absl/container/btree_set.h>

#include "actors/codec/packed.hpp"
#include "actors/core/transitions.hpp"
#include "actors/manager/state/apps/footprint.hpp"
#include "actors/model/exit.hpp"
#include "actors/model/ids.hpp"
#include "actors/model/message.hpp"

namespace heddle::manager {

using wire::AppState;
using wire::AttemptState;
using wire::MasterKind;

enum class AppEvent : uint8_t {
  kWorkStarted,
  kRetried,
  kDecided,
  kSucceeded,
  kFailed,
  kKilled,
  kReleased
};

constexpr auto kAppTransitions = std::to_array<Transition<AppState, AppEvent>>({
    {AppState::PENDING, AppEvent::kWorkStarted, AppState::RUNNING},
    {AppState::PENDING, AppEvent::kDecided, AppState::FINISHING},
    {AppState::RUNNING, AppEvent::kRetried, AppState::PENDING},
    {AppState::RUNNING, AppEvent::kDecided, AppState::FINISHING},
    {AppState::FINISHING, AppEvent::kSucceeded, AppState::SUCCEEDED},
    {AppState::FINISHING, AppEvent::kFailed, AppState::FAILED},
    {AppState::FINISHING, AppEvent::kKilled, AppState::KILLED},
    {AppState::HELD, AppEvent::kReleased, AppState::PENDING},
    {AppState::HELD, AppEvent::kDecided, AppState::FINISHING},
});

enum class AttemptEvent : uint8_t { kMasterPlaced, kRegistered, kEnded };

constexpr auto kAttemptTransitions = std::to_array<Transition<AttemptState, AttemptEvent>>({
    {AttemptState::PLACING, AttemptEvent::kMasterPlaced, AttemptState::STARTING},
    {AttemptState::PLACING, AttemptEvent::kEnded, AttemptState::ENDED},
    {AttemptState::STARTING, AttemptEvent::kRegistered, AttemptState::RUNNING},
    {AttemptState::STARTING, AttemptEvent::kEnded, AttemptState::ENDED},
    {AttemptState::RUNNING, AttemptEvent::kEnded, AttemptState::ENDED},
});

struct Attempt {
  uint32_t number = 0;
  AttemptState state = AttemptState::ENDED;
  uint64_t startedAt = 0;
  uint64_t finishedAt = 0;
  Report master{};
  std::string diagnostics{};

  [[nodiscard]] bool runsIn(const ContainerId& id) const {
    return master && ContainerId::of(*master) == id;
  }
};

using Outcome = Owned<wire::Outcome>;
Outcome outcome(AppState state, int exitCode, const std::string& diagnostics);

struct Tasks {
  uint32_t first = 0;
  uint32_t total = 0;
  uint32_t retries = 0;
  uint32_t succeeded = 0;
  uint32_t failed = 0;
  uint32_t stopped = 0;
  uint32_t running = 0;
  Outcome firstFailure;
  absl::btree_map<uint32_t, Packed<wire::Task>> open;  // Issued, and without a result.

  void setOpen(wire::Task::Reader task);
  void close(uint32_t index);

  [[nodiscard]] uint32_t results() const { return succeeded + failed + stopped; }

  // Tasks are issued in order, so the issued ones need no list.
  [[nodiscard]] uint32_t issued() const { return results() + open.size(); }
};

struct App {
  // Stored.
  AppId id;
  uint64_t submittedIn = 0;
  std::string submitKey;
  std::string name;
  std::string user;
  std::string queue;
  MasterKind kind = MasterKind::BATCH;
  AppState state = AppState::PENDING;
  std::string type;
  std::string label;
  std::vector<std::string> tags;
  int32_t priority = 0;
  Owned<wire::Contact> contact;
  uint64_t submittedAt = 0;
  uint64_t startedAt = 0;
  uint64_t finishedAt = 0;
  Outcome outcome;
  std::deque<Attempt> attempts;  // Never empty.
  uint32_t failedAttempts = 0;
  uint64_t containersEnded = 0;
  uint64_t preempted = 0;
  Footprint footprint;
  std::set<uint32_t> awaited;  // Applications that must succeed before it starts.
  Tasks tasks;
  Owned<wire::AppSpec> spec;  // Dropped at the end, with any secrets in its environment.

  // Rebuilt after a restart.
  uint64_t version = 0;
  float progress = 0;
  absl::btree_set<ContainerId> containers;
  std::map<ContainerId, std::string> stuck;
  absl::btree_set<ContainerId> awaitingReader;
  Address master = Address::kNobody;
  bool masterRegistered = false;
  int64_t silentTicks = 0;
  int64_t finishingTicks = 0;

  static App from(wire::AppRecord::Reader record);
  void write(wire::AppRecord::Builder out, uint64_t now) const;
  void write(wire::AppReport::Builder out, uint64_t now) const;
  void startWork(uint64_t now);
  [[nodiscard]] float fractionDone() const;

  Attempt& attempt() { return attempts.back(); }
  [[nodiscard]] const Attempt& attempt() const { return attempts.back(); }

  [[nodiscard]] bool wantsWork() const {
    return state == AppState::PENDING || state == AppState::RUNNING;
  }
  [[nodiscard]] bool finished() const {
    return state == AppState::SUCCEEDED || state == AppState::FAILED || state == AppState::KILLED;
  }

  // Where news for the master goes: nowhere until it has registered.
  [[nodiscard]] Address listener() const { return masterRegistered ? master : Address::kNobody; }
};

}  // namespace heddle::manager
