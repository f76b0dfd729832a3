#pragma once

#include <chrono>
#include <optional>

#include "actors/core/heartbeat.hpp"

namespace heddle {

// Says when a peer should look for another manager: a second after a heartbeat that nothing has
// followed. The peer keeps its connection meanwhile, so looking too soon costs only a handshake.
class UnansweredHeartbeat {
public:
  using Time = std::chrono::milliseconds;
  static constexpr Time kPatience{1000};

  // True if the frame begins a wait.
  bool onSent(Received frame, Time now) {
    if (overdueAt_ || !carriesHeartbeat(frame)) {
      return false;
    }
    overdueAt_ = now + kPatience;
    return true;
  }

  void onHeard() { overdueAt_.reset(); }

  // Nothing while no heartbeat awaits its answer.
  [[nodiscard]] std::optional<Time> overdueAt() const { return overdueAt_; }

private:
  static bool carriesHeartbeat(Received frame) {
    if (frame.isBatch()) {
      for (const auto message : frame.getBatch().getMessages()) {
        if (isAnyHeartbeat(message)) {
          return true;
        }
      }
    }
    return isAnyHeartbeat(frame);
  }

  std::optional<Time> overdueAt_;
};

}  // namespace heddle
