#pragma once

#include "actors/model/owned.hpp"
#include "schema/master.capnp.h"

namespace heddle {

using Report = Owned<wire::ContainerReport>;

constexpr int kTimedOutStatus = 124;
constexpr int kCannotRunStatus = 126;
constexpr int kNotFoundStatus = 127;
constexpr int kSignalStatusBase = 128;
constexpr int kKilledStatus = kSignalStatusBase + 9;

constexpr std::string_view kUnsavedOutput = "its output could not be saved";

struct Exit {
  wire::ExitReason reason = wire::ExitReason::EXITED;
  int status = 0;
  std::string diagnostics;

  static Exit from(wire::Exit::Reader exit);

  // For a container that Heddle ended or gave up: the reason decides the status.
  static Exit imposed(wire::ExitReason reason, std::string diagnostics);

  void write(wire::Exit::Builder out) const;

  [[nodiscard]] bool succeeded() const { return reason == wire::ExitReason::EXITED && status == 0; }

  // The cluster took the container away, so running it again uses up no retry or attempt.
  [[nodiscard]] bool blameless() const {
    return reason == wire::ExitReason::LOST || reason == wire::ExitReason::REVOKED ||
           reason == wire::ExitReason::PREEMPTED || reason == wire::ExitReason::DRAINED ||
           reason == wire::ExitReason::NODE_FAILED;
  }

  // Completes a sentence about the container: "exited with status 3".
  [[nodiscard]] std::string text() const;

  [[nodiscard]] int yarnStatus() const;
};

Report startedReport(wire::Container::Reader container, uint64_t now);
Report startedReport(wire::Launch::Reader launch, uint64_t now);
Report endedReport(const Report& started, const Exit& exit, uint64_t now);

}  // namespace heddle
