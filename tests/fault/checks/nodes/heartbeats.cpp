// Nodes beat as seldom as the manager proposes, and are held to the interval that they state.
#include "actors/core/heartbeat.hpp"
#include "tests/fault/checks/check.hpp"

namespace heddle::explorer {
namespace {

class HeartbeatCheck final : public Check {
public:
  using Check::Check;

private:
  struct Heard {
    Duration at{};
    Duration beatAt{};
    int interval = 1;
    int longest = 1;  // A heartbeat that arrives may be dropped as late.
  };

  void onManagerStart() override { nodes_.clear(); }

  static bool isAgent(Who peer) { return peer.getRole() == wire::Role::NODE && !peer.hasOrigin(); }

  void onManagerInput(Who peer, Received message) override {
    if (isAgent(peer)) {
      Heard& heard = nodes_[str(peer.getName())];
      heard.at = run.now();
      heard.interval = message.isRegisterNode() ? 1 : heard.interval;
    }
  }

  void onHeartbeat(Who peer, Received message) override {
    const int interval = intervalIn(message);
    const bool mayStretch = run.actsLarge && isAgent(peer);
    expect(interval * kTick <= (mayStretch ? kNodeTimeout / 4 : kTick), "{} beats every {} s",
           view(peer.getName()), interval);
    if (!isAgent(peer)) {
      return;
    }
    Heard& heard = nodes_[str(peer.getName())];
    expect(!run.calm || heard.interval == 1 ||
               run.now() - heard.beatAt > heard.interval * kTick - Duration(500),
           "{} beats more often than it said", view(peer.getName()));
    heard = {run.now(), run.now(), interval, std::max(heard.longest, interval)};
  }

  // That a live node is never suspected, and that a suspect one is lost, are in nodes.cpp.
  void poll() override {
    if (!run.synchronised) {
      return;
    }
    for (const auto& [name, heard] : nodes_) {
      const auto node = model().nodes.find(name);
      // It may skip a heartbeat after reporting an end, and ticks come up to a second late.
      expect(node == model().nodes.end() || !node->second.offers() ||
                 run.now() - heard.at <= ((2 * heard.longest) + 3 + 2) * kTick,
             "{} is silent, and is not suspected", name);
    }
  }

  std::map<std::string, Heard> nodes_;
};

}  // namespace

std::unique_ptr<Check> checkHeartbeats(Run& run) {
  return std::make_unique<HeartbeatCheck>(run);
}

}  // namespace heddle::explorer
