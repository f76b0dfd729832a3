#pragma once

#include <algorithm>

#include "actors/model/message.hpp"

namespace heddle {

constexpr int kLongestHeartbeatInterval = 60;

inline bool isAnyHeartbeat(Received message) {
  return message.isHeartbeat() || message.isHeartbeatInterval();
}

// In ticks.
inline int intervalIn(Received heartbeat) {
  const uint32_t stated = heartbeat.isHeartbeatInterval() ? heartbeat.getHeartbeatInterval() : 1;
  return static_cast<int>(std::clamp<uint32_t>(stated, 1, kLongestHeartbeatInterval));
}

// An interval of one tick is a plain heartbeat, which is all that earlier releases know.
inline Message heartbeatEvery(int64_t ticks) {
  return Message::build([ticks](Draft out) {
    if (ticks > 1) {
      out.setHeartbeatInterval(ticks);
    } else {
      out.setHeartbeat();
    }
  });
}

// When a peer's heartbeats are due. A manager with many nodes proposes a longer interval to them.
// That takes effect with the next heartbeat, which tells the manager so.
class HeartbeatPace {
public:
  void hear(Received fromManager) {
    if (fromManager.isOpened()) {
      *this = {};
    } else if (isAnyHeartbeat(fromManager)) {
      proposed_ = intervalIn(fromManager);
    }
  }

  // The heartbeat for this tick, if any. None is needed while both sides have other things to say.
  Message tick(bool hasSpoken, bool awaitsManager) {
    sinceBeat_ = std::min(sinceBeat_ + 1, interval_);
    sinceSpoken_ = hasSpoken ? 0 : sinceSpoken_ + 1;
    if (sinceBeat_ < interval_ || (sinceSpoken_ < interval_ && !awaitsManager)) {
      return {};
    }
    sinceBeat_ = sinceSpoken_ = 0;
    interval_ = proposed_;
    return heartbeatEvery(interval_);
  }

  [[nodiscard]] int interval() const { return interval_; }

private:
  int interval_ = 1;
  int proposed_ = 1;
  int sinceBeat_ = 0;
  int sinceSpoken_ = 0;
};

}  // namespace heddle
