#pragma once

#include <string>

#include "schema/model_enums.h"

namespace heddle {

namespace wire {
struct Exit;
}  // namespace wire

// The statuses that a shell would give.
constexpr int kTimedOutStatus = 124;
constexpr int kCannotRunStatus = 126;
constexpr int kNotFoundStatus = 127;
constexpr int kSignalStatusBase = 128;
constexpr int kKilledStatus = kSignalStatusBase + 9;

// How a container ended.
struct Exit {
  wire::ExitReason reason = wire::ExitReason::EXITED;  // What ended it.
  int status = 0;           // Its own exit status, or else one of those above.
  std::string diagnostics;  // More about the reason, for a person. It may be empty.

  [[nodiscard]] bool succeeded() const { return reason == wire::ExitReason::EXITED && status == 0; }

  // The cluster took the container away, so running it again uses up no retry or attempt.
  [[nodiscard]] bool blameless() const {
    return reason == wire::ExitReason::LOST || reason == wire::ExitReason::REVOKED ||
           reason == wire::ExitReason::PREEMPTED || reason == wire::ExitReason::DRAINED ||
           reason == wire::ExitReason::NODE_FAILED;
  }

  // Completes a sentence about the container: "exited with status 3".
  [[nodiscard]] std::string text() const;

  // The status that YARN would report, which is negative if the cluster ended the container.
  [[nodiscard]] int yarnStatus() const;

  // For a container that Heddle ended or gave up: the reason decides the status.
  static Exit imposed(wire::ExitReason reason, std::string diagnostics);

  // Heddle's own: actors/model/exit.hpp declares these.
  template <class Wire = wire::Exit>
  static Exit from(typename Wire::Reader exit);
  template <class Wire = wire::Exit>
  void write(typename Wire::Builder out) const;
};

}  // namespace heddle
