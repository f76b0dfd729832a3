// The manager's actor with as many nodes as it is meant for, and no sockets.
#include <deque>

#include "actors/core/heartbeat.hpp"
#include "actors/manager/audit.hpp"
#include "runtime/config/config.hpp"
#include "tests/unit/harness.hpp"

namespace heddle::unit {
namespace {

// A manager that has just restarted, and whose store answers at once.
class LargeCluster {
public:
  static constexpr size_t kNodes = 50'000;

  // Those from `first` up to `last` connect and register.
  void bringBack(size_t first, size_t last) {
    for (size_t node = first; node < last; ++node) {
      const auto spec = specOf(node);
      manager_.deliver(addressOf(node),
                       *openedBy(*identity(wire::Role::NODE, str(spec->getName()))));
      manager_.deliver(addressOf(node),
                       *Message::build([&](Draft out) { out.initRegisterNode().setSpec(*spec); }));
      paces_.emplace_back();
    }
    settle();
  }

  // Returns how many heartbeats the manager got. The first `silent` nodes send none.
  size_t passSecond(size_t silent = 0) {
    size_t heartbeats = 0;
    for (size_t node = silent; node < paces_.size(); ++node) {
      if (const Message heartbeat = paces_[node].tick(false, false)) {
        manager_.deliver(addressOf(node), *heartbeat);
        ++heartbeats;
      }
    }
    manager_.deliver(Address::kNobody, *Message::build([](Draft out) { out.setTick(); }));
    settle();
    return heartbeats;
  }

  [[nodiscard]] uint64_t count(wire::NodeState state) const {
    const auto overview =
        Owned<wire::Overview>::build([&](auto out) { manager_.cluster().summarise(out); });
    return overview->getNodes()[static_cast<unsigned>(state)];
  }

private:
  static Address addressOf(size_t node) {
    return Address{static_cast<uint64_t>(Address::kFirstConnection) + node};
  }

  static Owned<wire::NodeSpec> specOf(size_t node) {
    return Owned<wire::NodeSpec>::build([&](auto out) {
      out.setName(fmt::format("node-{:05}", node));
      out.setRack(fmt::format("rack-{}", node / 40));
      Resources{1000, 1024}.write(out.initCapacity());
    });
  }

  static manager::Snapshot stored() {
    manager::Snapshot snapshot{.epoch = 2};
    for (size_t node = 0; node < kNodes; ++node) {
      snapshot.records.push_back(
          Owned<wire::Record>::build([&](auto out) { out.initNode().setSpec(*specOf(node)); }));
    }
    return snapshot;
  }

  void settle() {
    for (manager_.settle(); !context_.sent.empty(); manager_.settle()) {
      for (const auto& [to, message] : std::exchange(context_.sent, {})) {
        if (to == Address::kStore) {
          manager_.deliver(to, *Message::build([](Draft out) { out.initStoreReply(); }));
        } else if (to >= Address::kFirstConnection) {
          paces_.at(static_cast<size_t>(to) - static_cast<size_t>(addressOf(0))).hear(*message);
        }
      }
    }
  }

  Recorder context_;
  manager::Manager manager_{
      context_, {Config::parse({"config", ""}).settings, 0, {"a signing key"}}, stored()};
  std::deque<HeartbeatPace> paces_;
};

TEST_CASE("50,000 nodes return slowly with none given up, beat seldom, and a dead one is lost") {
  using wire::NodeState;
  constexpr size_t kEachSecond = 750;  // The last comes after `timeouts.node`.
  LargeCluster cluster;
  for (size_t back = 0; back < LargeCluster::kNodes; back += kEachSecond) {
    cluster.bringBack(back, std::min(back + kEachSecond, LargeCluster::kNodes));
    cluster.passSecond();
    REQUIRE(cluster.count(NodeState::LOST) == 0);
  }
  size_t heartbeats = 0;
  for (int second = 1; second <= 60; ++second) {
    heartbeats += cluster.passSecond(1);
    REQUIRE(cluster.count(NodeState::RUNNING) >= LargeCluster::kNodes - 1);
    CHECK((second < 35 || cluster.count(NodeState::RUNNING) < LargeCluster::kNodes));
    CHECK((second > 45 || cluster.count(NodeState::LOST) == 0));
  }
  CHECK(cluster.count(NodeState::LOST) == 1);
  CHECK(heartbeats == 4 * (LargeCluster::kNodes - 1));
}

}  // namespace
}  // namespace heddle::unit
