#pragma once

#include "apps/common/follow/batch_output.hpp"
#include "apps/common/follow/live_output.hpp"
#include "apps/common/follow/stream_output.hpp"
#include "apps/common/stdin/stdin_feed.hpp"

namespace heddle {

// Prints an application's output, or one task's or container's, as reports of it arrive.
class Follower {
public:
  // `feed` may be null. It is told of each run of the one task or master.
  Follower(WireClient& client, InteractiveTerminal& terminal, const AppReport& app,
           const LogOptions& options, StdinFeed* feed = nullptr);

  // Prints what a new report brings. True once there is no more to come.
  bool update(wire::AppReport::Reader app);

  // Between reports: `proceed` has something to do once this promise is kept.
  kj::Promise<void> whenDue();
  void proceed();

  [[nodiscard]] bool complete() const { return logs_.complete(); }

private:
  enum class Subject : uint8_t { kContainer, kTask, kMasters, kBatch };

  bool show(const Report& run, const std::string& heading = "");
  bool showTask(wire::AppReport::Reader app);
  bool isTaskSkipped(wire::AppReport::Reader app);
  void showMasters(wire::AppReport::Reader app);
  void showBatch(wire::AppReport::Reader app);
  void streamBatch(wire::AppReport::Reader app);
  Report findContainer();
  TaskReport findTask(wire::AppReport::Reader app, uint32_t index);
  void feed(wire::AppReport::Reader app);
  kj::Promise<void> showReaderAlive();

  WireClient& client_;
  AppId app_;
  LogOptions options_;
  Subject subject_;
  LiveOutput::Reruns reruns_;
  LogReader logs_;
  LiveOutput live_;
  BatchOutput batch_;
  StreamOutput stream_{logs_, app_};
  StdinFeed* feed_;
  TaskReport task_;       // As `findTask` last found it.
  uint32_t skipped_ = 0;  // As `isTaskSkipped` last saw it.
  uint32_t shownRun_ = 0;
  uint32_t attemptsShown_ = 0;
  std::optional<kj::TimePoint> batchDue_;  // When a batch's running tasks are next read.
  Tasks background_;
};

}  // namespace heddle
