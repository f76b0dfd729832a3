#pragma once

#include <deque>
#include <functional>
#include <vector>

#include <absl/container/flat_hash_map.h>

#include "actors/manager/lifecycle/end_acknowledgements.hpp"
#include "actors/manager/lifecycle/resizes.hpp"
#include "actors/manager/lifecycle/time_limits.hpp"
#include "actors/manager/row_counts.hpp"
#include "actors/manager/state/cluster.hpp"

namespace heddle::manager {

// The life of every container, from its placement or adoption to its stored end. Launcher takes the
// one step from granted to launched.
class ContainerLifecycle {
public:
  using EndListener = std::function<void(const App&, wire::ContainerReport::Reader)>;

  ContainerLifecycle(Cluster& cluster, EndAcknowledgements& acknowledgements,
                     TimeLimits& timeLimits, Resizes& resizes, EndListener onEnd)
      : cluster_(cluster),
        acknowledgements_(acknowledgements),
        timeLimits_(timeLimits),
        resizes_(resizes),
        onEnd_(std::move(onEnd)) {}

  // Gives the `granted` message.
  Message grant(const Node& node, wire::Container::Reader container);
  // Has its node stop it, with its application's grace or the configured one, or with this one.
  void stop(const ContainerId& id, wire::ExitReason reason, const std::string& diagnostics);
  void stopWithin(const ContainerId& id, wire::ExitReason reason, const std::string& diagnostics,
                  uint64_t graceMs);
  void preempt(const ContainerId& id, uint64_t graceMs);
  // Ends it here and now, with no word from its node. It must have a row.
  void giveUp(const ContainerId& id, wire::ExitReason reason, const std::string& diagnostics);
  void revokeGrants(const App& app, const std::string& why);
  // For a container that a master holds. If it is unknown, finds out what became of it.
  void claim(wire::Container::Reader container);

  // Brings the node's rows into line with the list that it registered with.
  void reconcile(const Node& node, capnp::List<wire::ContainerReport>::Reader reports);
  void reportEnded(const Node& node, wire::ContainerReport::Reader report);
  void reportChanged(const Node& node, wire::ContainerReport::Reader report);
  // Gives up all that a node ran.
  void abandon(const Node& node, const std::string& why);

  // Revokes grants that were not launched in time.
  void tick();
  void countRows(RowCounts& counts) const { counts.add("claims", claims_.size()); }

private:
  struct Claim {
    uint64_t number;  // The answer to an earlier claim of the same container may be out of date.
    Report end{};     // If its node has reported one.
  };

  const ContainerRow& claimUnknown(wire::Container::Reader container);
  void settleClaim(const ContainerId& id, uint64_t number, wire::Page::Reader storedEnd);
  void adopt(const Node& node, wire::ContainerReport::Reader report);
  void answerAboutImage(const Node& node, wire::ContainerReport::Reader report);
  // `record` is false for an end that is stored already, or of a container that never ran.
  void end(wire::ContainerReport::Reader report, bool record);
  void tellOfEnd(Address master, wire::ContainerReport::Reader report);
  [[nodiscard]] bool isGranted(const ContainerId& id) const;

  Cluster& cluster_;
  ContainerTable& table_ = cluster_.containers();
  Outbox& outbox_ = cluster_.outbox();
  EndAcknowledgements& acknowledgements_;
  TimeLimits& timeLimits_;
  Resizes& resizes_;
  EndListener onEnd_;
  absl::flat_hash_map<ContainerId, Claim> claims_;  // One for each row that is kClaimed.
  uint64_t lastClaim_ = 0;
  std::deque<std::vector<ContainerId>> grantsByTick_{1};  // Newest last.
};

// For a loop that may end some of them.
inline std::vector<ContainerId> copyOf(const absl::btree_set<ContainerId>& ids) {
  return {ids.begin(), ids.end()};
}

}  // namespace heddle::manager
