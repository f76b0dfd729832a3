#pragma once

#include <deque>
#include <optional>

#include "actors/model/store_keys.hpp"
#include "runtime/sim/cluster.hpp"
#include "tests/fault/clients.hpp"
#include "tests/fault/model/scheduler_model.hpp"
#include "tests/fault/plan.hpp"

namespace heddle::explorer {

// What a user submitted, and what should come of it.
struct Work {
  enum class Fate : uint8_t {
    kUnknown,   // Its tasks fail at random.
    kExits,     // With `exitCode`, unless it is killed or the faults use up its attempts.
    kNoMaster,  // Every attempt fails.
    kEndless,   // Until it is killed.
    kRefused,   // It is malformed.
  };

  std::string user;
  Owned<wire::AppSpec> spec;
  Fate fate = Fate::kUnknown;
  int exitCode = 0;
  bool killRequested = false;
  bool steered = false;  // A batch whose spec may change, so that `spec` is only how it began.
  std::optional<Duration> progressSetAt{};
};

// What a container's program really did, in its own words.
struct Execution {
  Duration startedAt{};
  std::optional<Duration> terminatedAt{};  // By SIGTERM, which it may have ignored.
  std::optional<Duration> exitedAt{};
  int status = 0;
  std::optional<wire::ExitReason> doomedTo{};  // It has done what the node must end it for.
  Duration lingers{};  // What it leaves behind should keep its container for this long.
  bool outlivesKill = false;
  bool isVisited = false;  // People enter it, and their commands may outlast its own.
  uint64_t printedBytes = 0;
  uint64_t peakBytes = 0;
  uint64_t scratchBytes = 0;
  Duration wroteScratchAt{};
  bool writesSteadily = false;  // Its scratch space, and so can be paused.
  Duration logDiskFullFor{};
  std::optional<uint32_t> task{};    // Its number, if it is a batch's.
  std::vector<Duration> warnedAt{};  // Of its time limit.
  // The cores and memory that it was held to, from each time on, if its master resizes it.
  std::vector<std::pair<Duration, Size>> sizes{};
  std::map<std::string, uint16_t> ports{};  // As its variables give them, by name.
  std::string imageDigest{};
  uint32_t signalled = 0;  // So many times, by users.
};

// One channel into a container, and what its client saw.
struct Visit {
  enum class Kind : uint8_t { kAttach, kExec, kConnect };

  ContainerId container;
  std::string channel;
  Kind kind;
  std::string program{};
  uint16_t port = 0;
  bool byStranger = false;  // Who claims to own the container.
  std::string input{};
  bool endsInput = false;

  std::optional<wire::Message::Refusal> refusal{};
  std::optional<uint64_t> firstOffset{};  // Of `received`. Set once it is open.
  uint64_t written = 0;
  std::string received{};
  bool sawGap = false;
  wire::ChannelPart::End end = wire::ChannelPart::End::NONE;
  int status = 0;
  bool left = false;
};

// One seed's run: its cluster, and the truth that workloads and faults note down for the checks.
class Run {
public:
  Run(uint64_t seed, bool trace);

  void fail(const std::string& what) { cluster.fail(what); }

  [[nodiscard]] Duration now() { return cluster.timeline().now(); }
  void after(Duration delay, std::function<void()> action) {
    cluster.timeline().after(delay, std::move(action));
  }

  // What every clock reads while none is skewed.
  [[nodiscard]] uint64_t wallClock() { return sim::kStartOfTimeMs + now().count(); }

  // Any but the first may have yet to start.
  [[nodiscard]] std::string anyNode() { return str(dice.among(plan.nodes)->getName()); }
  [[nodiscard]] AppId anyApp() { return acknowledged.empty() ? AppId{} : dice.among(acknowledged); }

  // From the disk. A record that is not there is false.
  [[nodiscard]] Record stored(const std::string& key) { return cluster.disk().get(key); }
  [[nodiscard]] std::vector<Record> storedUnder(const std::string& prefix);
  [[nodiscard]] std::vector<Owned<wire::AppRecord>> storedApps();
  [[nodiscard]] Owned<wire::AppRecord> storedApp(uint32_t number);
  [[nodiscard]] Owned<wire::AppRecord> storedApp(wire::AppId::Reader id);

  // Of an application that has been stored.
  [[nodiscard]] Work& workOf(uint32_t number) { return work.at(keysByApp.at(number)); }

  const bool actsLarge;  // As in sim::Setup: heartbeats are stretched, and one node is a crowd.
  Dice dice;
  const Plan plan{dice};
  const std::string firstConfig = plan.drawConfig(dice);

  bool storming = true;            // Work and faults are still being added.
  bool calm = !plan.hasFaults();   // Nothing has gone wrong, so nothing may time out or be lost.
  bool restoring = false;          // The disk is being changed by a restore, and by no manager.
  bool leapt = false;              // The manager's clock has jumped for good.
  bool aged = false;               // All that may be pruned or expire has had the time to.
  bool expectsEmptyNodes = false;  // Every end has been stored and acknowledged.
  bool synchronised = false;       // The manager knows just what the disk and `model` do.
  bool mayReserve = false;         // This scheduler has had a reason to reserve nodes.
  bool placementsPaused = false;   // The scheduler was told so, since the store is short of room.
  bool schedulerIsLate = false;    // It has been paused, so nothing that it does is overdue.
  std::optional<SchedulerModel> model;

  std::map<std::string, Work> work;  // By the key of its submission.
  std::map<uint32_t, std::string> keysByApp;
  std::vector<AppId> acknowledged;
  std::map<ContainerId, Execution> executions;
  std::deque<Visit> visits;
  std::set<ContainerId> warned;                    // Of preemption, by any scheduler.
  std::set<ContainerId> displaced;                 // By an entry of the calendar.
  std::map<std::string, Duration> illSince;        // By node, while it has a health problem.
  std::set<std::string> started;                   // Nodes.
  std::vector<Owned<wire::Identity>> credentials;  // That users have been given.
  uint32_t containerFaults = 0;
  uint32_t connections = 0;  // That clients have opened for a single purpose.

  // Each runs once, when any actor next receives a message of that kind.
  std::multimap<wire::Message::Which, std::function<void()>> triggers;

  sim::Cluster cluster;
  Clients clients{cluster};
};

}  // namespace heddle::explorer
