#pragma once

#include <string>

#include <absl/container/node_hash_map.h>

#include "actors/codec/packed.hpp"
#include "actors/manager/state/apps/app_table.hpp"
#include "actors/manager/state/node_table.hpp"
#include "actors/manager/state/usage/usage_table.hpp"

namespace heddle::manager {

enum class ContainerState : uint8_t {
  kGranted,
  kLaunched,
  kClaimed,  // A master or a node has named it; the store is being asked whether it has ended.
  kAwaited,  // It has not, so only its node can say what became of it.
  kEnded,
};

enum class ContainerEvent : uint8_t { kLaunched, kNotInHistory, kReported, kEnded };

inline constexpr auto kContainerTransitions =
    std::to_array<Transition<ContainerState, ContainerEvent>>({
        {ContainerState::kGranted, ContainerEvent::kLaunched, ContainerState::kLaunched},
        {ContainerState::kGranted, ContainerEvent::kEnded, ContainerState::kEnded},
        {ContainerState::kLaunched, ContainerEvent::kEnded, ContainerState::kEnded},
        {ContainerState::kClaimed, ContainerEvent::kNotInHistory, ContainerState::kAwaited},
        {ContainerState::kClaimed, ContainerEvent::kReported, ContainerState::kLaunched},
        {ContainerState::kClaimed, ContainerEvent::kEnded, ContainerState::kEnded},
        {ContainerState::kAwaited, ContainerEvent::kReported, ContainerState::kLaunched},
        {ContainerState::kAwaited, ContainerEvent::kEnded, ContainerState::kEnded},
    });

struct ContainerRow {
  ContainerState state;  // Never kEnded.
  Packed<wire::ContainerReport> report;
  Packed<wire::Message> stop{};  // The order to stop, which is repeated when its node registers.
  Address worker = Address::kNobody;  // The connection of the worker that runs in it.
};

// Live containers, which are rows here and are not stored, and ended ones, which are only stored.
// It keeps each application's and each node's list of containers, and their totals, in step.
class ContainerTable {
public:
  ContainerTable(Journal& journal, const Clock& clock, AppTable& apps, NodeTable& nodes,
                 UsageTable& usage)
      : journal_(journal), clock_(clock), apps_(apps), nodes_(nodes), usage_(usage) {}

  [[nodiscard]] const absl::node_hash_map<ContainerId, ContainerRow>& all() const { return rows_; }
  [[nodiscard]] const ContainerRow* find(const ContainerId& id) const;
  // As users see it, with its task. The container must have a row.
  [[nodiscard]] Report describe(const ContainerId& id) const;
  // How many are granted.
  [[nodiscard]] size_t unlaunched() const { return unlaunched_; }
  void summarise(wire::Overview::Builder out) const;

  // The container must have no row.
  const ContainerRow& add(ContainerState state, const Report& report);
  // Gives its report as launched now, or nothing unless it was granted to this application.
  Report launch(const App& app, const ContainerId& id);
  static void awaitNode(const ContainerRow& claimed);
  // Takes a node's word that the container runs. False if that was known.
  bool adopt(wire::ContainerReport::Reader report);
  // Gives the connection of its worker. The container must have a row.
  Address remove(const ContainerId& id);
  // What its containers hold from now on counts for the new queue.
  void moveApp(const App& app, const std::string& queue);

  static void setStop(const ContainerRow& row, const Message& order) {
    own(row).stop = Packed(order);
  }
  static void setWorker(const ContainerRow& row, Address worker) { own(row).worker = worker; }
  // The container must have a row.
  void setTimeLimit(const ContainerId& id, uint64_t timeLimitMs);
  // Likewise. Takes its node's word for which GPUs it has. Null unless that is news.
  Report takeGpus(const Node& node, wire::Container::Reader container);
  // What its node is doing about its image. Empty: nothing.
  void setProgress(const ContainerId& id, std::string_view text);
  // Takes the ports in its node's report. The container must have a row.
  void takePorts(wire::ContainerReport::Reader report);
  // Takes the size in its node's report. False unless that answers a later order than its row does.
  bool takeSize(wire::ContainerReport::Reader report);
  void setAwaitsReader(const ContainerId& id, bool awaits);
  // For a container whose processes outlive SIGKILL. Gives the warning that users then see.
  std::string markStuck(const Node& node, wire::ContainerReport::Reader report);

  void recordEnd(const App& app, wire::ContainerReport::Reader ended);
  void whenEndsAreStored(std::function<void()> then) { journal_.whenStored(std::move(then)); }
  // The page has this container's stored end, or is empty.
  void readEnd(const ContainerId& id, PageReader use);
  // The stored ends that follow this one, within its application.
  void readEndsAfter(const ContainerId& id, PageReader use);

private:
  // Every ContainerRow is a row of this table, and is const only to others.
  static ContainerRow& own(const ContainerRow& row) { return const_cast<ContainerRow&>(row); }
  void index(wire::ContainerReport::Reader report);
  void unindex(wire::ContainerReport::Reader report);

  Journal& journal_;
  const Clock& clock_;
  AppTable& apps_;
  NodeTable& nodes_;
  UsageTable& usage_;
  absl::node_hash_map<ContainerId, ContainerRow> rows_;
  size_t unlaunched_ = 0;

  // For the overview, since this manager's start.
  CountsBy<wire::ExitReason> ended_;
};

}  // namespace heddle::manager
