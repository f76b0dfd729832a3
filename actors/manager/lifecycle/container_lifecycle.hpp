#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/node_hash_map.h>

#include "actors/codec/packed.hpp"
#include "actors/manager/lifecycle/launch_blocks.hpp"

namespace heddle::manager {

enum class ContainerState : uint8_t {
  kGranted,
  kLaunched,
  kClaimed,  // A master or a node has named it; the store is being asked whether it has ended.
  kAwaited,  // It has not, so only its node can say what became of it.
  kEnded,
};

enum class ContainerEvent : uint8_t { kLaunched, kNotInHistory, kReported, kEnded };

constexpr auto kContainerTransitions = std::to_array<Transition<ContainerState, ContainerEvent>>({
    {ContainerState::kGranted, ContainerEvent::kLaunched, ContainerState::kLaunched},
    {ContainerState::kGranted, ContainerEvent::kEnded, ContainerState::kEnded},
    {ContainerState::kLaunched, ContainerEvent::kEnded, ContainerState::kEnded},
    {ContainerState::kClaimed, ContainerEvent::kNotInHistory, ContainerState::kAwaited},
    {ContainerState::kClaimed, ContainerEvent::kReported, ContainerState::kLaunched},
    {ContainerState::kClaimed, ContainerEvent::kEnded, ContainerState::kEnded},
    {ContainerState::kAwaited, ContainerEvent::kReported, ContainerState::kLaunched},
    {ContainerState::kAwaited, ContainerEvent::kEnded, ContainerState::kEnded},
});

struct LaunchRequest {
  Command command;
  Patched patched{};  // If there is one, it goes before the command's arguments and environment.
  std::optional<capnp::List<wire::ShippedFile>::Reader> files{};  // If not the application's.
};

// The life of every container, from placement or adoption to its stored end.
class Containers {
public:
  struct Row {
    ContainerState state;
    Packed<wire::ContainerReport> report;
    Packed<wire::Message> stop{};  // Kept, to be repeated when its node next registers.
    Address worker = Address::kNobody;
  };

  using EndHandler = std::function<void(App&, const Report&)>;

  Containers(Cluster& cluster, EndHandler onEnd)
      : cluster_(cluster), onEnd_(std::move(onEnd)), blocks_(cluster) {}

  LaunchBlocks& blocks() { return blocks_; }

  Row* find(const ContainerId& id);
  [[nodiscard]] size_t size() const { return rows_.size(); }
  [[nodiscard]] size_t unlaunched() const { return unlaunched_; }

  // From masters.
  Owned<wire::Grant> grant(wire::Container::Reader container);
  void launch(App& app, wire::Grant::Reader grant, LaunchRequest request);
  void stop(const ContainerId& id, wire::ExitReason reason, const std::string& diagnostics);
  void stopWithin(const ContainerId& id, wire::ExitReason reason, const std::string& diagnostics,
                  uint64_t graceMs);
  void revoke(const ContainerId& id, const std::string& why) {
    giveUp(id, wire::ExitReason::REVOKED, why);
  }
  void claim(wire::Container::Reader container);
  void revokeGrants(const App& app, const std::string& why);

  // From nodes.
  void reconcile(Node& node, capnp::List<wire::ContainerReport>::Reader reports);
  void reportEnded(const Node& node, wire::ContainerReport::Reader report);
  void reportChanged(Node& node, wire::ContainerReport::Reader report);
  void abandon(const Node& node, const std::string& why);

  void tick();

private:
  struct Claim {
    uint64_t number;  // The answer to an earlier claim of the same container may be out of date.
    Report end{};     // If its node has reported one.
  };

  Row& add(ContainerState state, const Report& report);
  Row remove(const ContainerId& id);
  void sendLaunch(const App& app, wire::Container::Reader container, capnp::Data::Reader token,
                  LaunchRequest request);
  void adopt(const Node& node, wire::ContainerReport::Reader report);
  void markStuck(Node& node, wire::ContainerReport::Reader report);
  void settleClaim(const ContainerId& id, uint64_t claim, wire::Page::Reader history);
  void giveUp(const ContainerId& id, wire::ExitReason reason, const std::string& diagnostics);
  void end(const Report& report, bool record);
  void recordEnd(App& app, const Report& report);
  void acknowledgeEnd(Address agent, const ContainerId& id);
  void acknowledgeEnds(Address agent);
  void expireGrants();

  Cluster& cluster_;
  EndHandler onEnd_;
  LaunchBlocks blocks_;
  absl::node_hash_map<ContainerId, Row> rows_;
  absl::flat_hash_map<ContainerId, Claim> claims_;  // One for each row that is kClaimed.
  uint64_t lastClaim_ = 0;
  size_t unlaunched_ = 0;
  std::deque<std::vector<ContainerId>> grantsByTick_{1};  // Newest last.
  absl::flat_hash_map<Address, std::vector<ContainerId>> unacknowledged_;
  size_t endsThisTick_ = 0;
  size_t endsLastTick_ = 0;
};

}  // namespace heddle::manager
