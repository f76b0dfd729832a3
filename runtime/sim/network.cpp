#include "runtime/sim/network.hpp"

#include <algorithm>

#include "runtime/sim/process.hpp"

namespace heddle::sim {
namespace {

bool carries(Received frame, wire::Message::Which kind) {
  if (frame.isBatch()) {
    for (const auto message : frame.getBatch().getMessages()) {
      if (message.which() == kind) {
        return true;
      }
    }
  }
  return frame.which() == kind;
}

}  // namespace

void Network::cut(const std::string& a, const std::string& b) {
  cutOneWay(a, b);
  cutOneWay(b, a);
}

void Network::heal(const std::string& a, const std::string& b) {
  cuts_.erase({a, b});
  cuts_.erase({b, a});
}

void Network::healAll() {
  cuts_.clear();
  rules_.clear();
}

Network::Rule Network::takeRule(const Wire& wire, Received frame) {
  if (wire.local || !frame.isBatch()) {
    return {};
  }
  const auto found = std::ranges::find_if(rules_, [&](const Rule& rule) {
    const Match& match = rule.match;
    return (match.from.empty() || match.from == wire.from) &&
           (match.to.empty() || match.to == wire.to) &&
           (!match.carrying || carries(frame, *match.carrying));
  });
  if (found == rules_.end()) {
    return {};
  }
  Rule rule = *found;
  if (--found->match.times <= 0) {
    rules_.erase(found);
  }
  constexpr std::array kNames{"", "dropped", "duplicated", "delayed", "reordered"};
  timeline_.trace("network", std::string(kNames.at(static_cast<size_t>(rule.mishap))) +
                                 " a frame from " + wire.from + " to " + wire.to);
  return rule;
}

void Network::carry(Wire& wire, const Message& frame, const std::function<void()>& unanswered) {
  const Rule rule = takeRule(wire, *frame);
  if (rule.mishap == Mishap::kDrop || cuts_.contains({wire.from, wire.to})) {
    return;
  }
  const Duration latency{timeline_.between(0, wire.local ? 1 : 3)};
  const Duration arrival = std::max(wire.busyUntil, timeline_.now() + latency) + rule.by;
  wire.busyUntil = rule.mishap == Mishap::kReorder ? wire.busyUntil : arrival;
  const auto arrive = [this, wire, frame, unanswered] {
    const auto receiver = wire.receiver.lock();
    if (!(receiver && receiver->receive(wire.address, frame)) && reachable(wire.from, wire.to)) {
      unanswered();
    }
  };
  timeline_.after(arrival - timeline_.now(), arrive);
  if (rule.mishap == Mishap::kDuplicate) {
    timeline_.after(arrival - timeline_.now() + Duration(timeline_.between(0, 50)), arrive);
  }
}

}  // namespace heddle::sim
