#pragma once

#include <map>
#include <memory>
#include <set>

#include <absl/container/btree_set.h>

#include "actors/core/transitions.hpp"
#include "actors/manager/state/apps/footprint.hpp"
#include "actors/manager/state/apps/image_digests.hpp"
#include "actors/manager/state/apps/preemption_loss.hpp"
#include "actors/manager/state/apps/size_figures.hpp"
#include "actors/manager/state/apps/sparse.hpp"
#include "actors/manager/state/apps/task_table.hpp"
#include "actors/model/exit.hpp"
#include "actors/model/features.hpp"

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

inline constexpr auto kAppTransitions = std::to_array<Transition<AppState, AppEvent>>({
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

inline constexpr auto kAttemptTransitions = std::to_array<Transition<AttemptState, AttemptEvent>>({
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
  Report master{};  // Of a master that runs in a container, once that has been placed.
  std::string diagnostics{};

  [[nodiscard]] bool runsIn(const ContainerId& id) const {
    return master && ContainerId::of(*master) == id;
  }
};

// What must still happen before an application starts.
struct Prerequisites {
  std::set<uint32_t> awaited{};  // Unfinished applications that must end first.
  uint64_t beginAt = 0;          // Zero once that time has come, whatever the clock says later.

  [[nodiscard]] bool met() const { return awaited.empty() && beginAt == 0; }
};

// An application was in this queue until it was moved.
struct QueueStay {
  std::string queue;
  uint64_t until = 0;
};

// The part of an application that outlasts a restart.
struct StoredApp {
  AppId id;
  uint64_t submittedIn = 0;  // The cluster time in its first id. A restore gives it another.
  std::string submitKey;
  std::string name;
  std::string user;
  std::string queue;
  std::vector<QueueStay> formerQueues;  // The latest few, in the order of their times.
  MasterKind kind{};
  AppState state = AppState::PENDING;
  bool hasTerminal = false;
  bool keepsInput = false;  // It finished with tasks never issued, whose lines only its input has.
  std::string type;
  Owned<wire::SettingNames> settingNames;  // Null unless its spec had them.
  std::string label;
  std::string workerLabel;
  Owned<wire::AppAccess> access;  // Null if it names nobody. It never changes.
  std::vector<std::string> tags;
  int32_t priority = 0;
  bool passesUsers = false;  // Whoever set `priority` may put work before other users'.
  uint32_t rerunOf = 0;      // The number of the application whose work it runs again, if any.
  uint32_t series = 0;  // Of a rerun: the one with which the reruns began, even if it is pruned.
  ImageDigests images;
  Owned<wire::Contact> contact;
  uint64_t submittedAt = 0;
  uint64_t startedAt = 0;
  uint64_t finishedAt = 0;
  Outcome outcome;                 // Set from FINISHING on.
  std::vector<Attempt> attempts;   // The latest few, oldest first. Never empty.
  uint32_t failedAttempts = 0;     // Those that count towards its spec's `maxAttempts`.
  std::vector<uint64_t> failedAt;  // When each of those ended, if its spec has a window for them.
  uint64_t expiresAt = 0;          // When its lifetime ends. Zero: it has none.
  uint64_t containersEnded = 0;
  uint64_t preempted = 0;
  Sparse<PreemptionLoss> lostToPreemption;
  Consumption consumedByEnded;
  Sparse<Prerequisites> prerequisites;  // Until they are met, it has no master and no containers.
  TaskTable tasks;
  SizeFigures sizing;
  uint64_t keptInputBytes = 0;
  Owned<wire::AppSpec> spec;  // Dropped at the end, with any secrets in its environment.

  static StoredApp from(wire::AppRecord::Reader record);

  [[nodiscard]] const Attempt& attempt() const { return attempts.back(); }
  // Until it has finished. Unlike `submittedAt`, this allows for a clock that was wrong then.
  [[nodiscard]] uint64_t lifetimeBeganAt() const {
    return expiresAt != 0 ? expiresAt - spec->getLifetimeMs() : submittedAt;
  }
  [[nodiscard]] bool wantsWork() const {
    return state == AppState::PENDING || state == AppState::RUNNING;
  }
  [[nodiscard]] bool onHold() const {
    return !outcome && spec->getMaster().isBatch() && spec->getMaster().getBatch().getOnHold();
  }
  [[nodiscard]] bool finished() const {
    return state == AppState::SUCCEEDED || state == AppState::FAILED || state == AppState::KILLED;
  }
};

struct RefusedAsk {
  int32_t priority = 0;
  uint64_t requestId = 0;
  std::string reason{};
};

// The connection to the latest attempt's master.
struct MasterLink {
  Address address = Address::kNobody;
  bool registered = false;
  bool startIsAssumed = false;  // It was running before a restart, and has not registered since.
  bool lacksSpec = false;       // The spec changed while no master was registered.
  int64_t silentTicks = 0;
  int64_t finishingTicks = 0;
  int64_t shunningTicks = 0;      // For so much longer, it stays off nodes that failed to start it.
  Features launchedFeatures = 0;  // What its launches have needed. Its asks then need the same.
  std::unique_ptr<RefusedAsk> refusedAsk{};  // The latest, until one in its place is accepted.

  // Where news for the master goes: nowhere until it has registered.
  [[nodiscard]] Address listener() const { return registered ? address : Address::kNobody; }
  // A built-in master is not spawned until there is a container for it to use, so that a waiting
  // application costs little. Meanwhile it counts as registered, and the manager asks in its place.
  [[nodiscard]] bool isDeferred() const { return registered && address == Address::kNobody; }
};

// An application's rows in ContainerTable, which keeps this.
struct AppContainers {
  absl::btree_set<ContainerId> ids;
  absl::btree_set<ContainerId> awaitingReader;  // Of those.
  absl::btree_set<ContainerId> awaitingImage;   // Of those. Their reports have progress.
  std::map<ContainerId, std::string> stuck;     // Of those, each with a warning.
  Footprint footprint;
};

// AppTable hands these out as const. What is not in the base is rebuilt after a restart.
struct App : StoredApp {
  MasterLink master{};
  Sparse<AppContainers> containers{};
  std::string_view httpUrl{};  // This manager's, with its master's page. AppTable holds the text.
  uint64_t version = 0;        // Differs whenever the report may.
  float progress = 0;          // As its master last said.
  bool changed = false;        // Its watchers have yet to hear.
  bool unsaved = false;        // Its record has yet to be written to the journal.

  [[nodiscard]] float fractionDone() const {
    return tasks.total() > 0 ? tasks.fractionDone() : progress;
  }
  void write(wire::AppRecord::Builder out, uint64_t now) const;
  // Leaves out its images, which are only for those who may view it.
  void write(wire::AppReport::Builder out, uint64_t now) const;
};

}  // namespace heddle::manager
