#pragma once

#include <map>

#include "actors/core/blocks.hpp"
#include "actors/model/exit.hpp"
#include "actors/model/ids.hpp"
#include "runtime/net/connection.hpp"
#include "runtime/node/launch/keeper_marks.hpp"

namespace heddle {

// The keeper's pool of shepherds: what stands behind Address::kProcesses. A shepherd is reused, so
// a short task costs one process, and is let go once it has been idle for a while.
class Shepherds {
public:
  using OnNews = std::function<void(const Message&)>;

  Shepherds(EventLoop& loop, const NodeFolder& folder, KeeperMarks marks, OnNews onNews);

  // A `configure`, a `launch`, a `stop`, or an order about a block.
  void obey(const Message& order);

  [[nodiscard]] std::set<std::string> running() const;
  [[nodiscard]] const std::string& mark() const { return marks_.mark; }

  // The keeper's other child. Any more are taken for what a dead shepherd left.
  void spare(pid_t checker) { checker_ = checker; }

  // Stops every container, and takes no more. Kept when all are gone.
  kj::Promise<void> stopAll();

private:
  struct Shepherd {
    kj::Own<Connection> connection;
    Report running{};
    uint64_t settingsVersion = 0;
    kj::Promise<void> retirement = nullptr;
    uint64_t contextSwitches = 0;
    int stalledSeconds = 0;  // For which it has been stopped or blocked, and has not run at all.
  };

  void launch(const Message& order);
  pid_t hire();
  void onReport(pid_t pid, const Message& report);
  void dismiss(pid_t pid, const std::string& why);
  kj::Promise<void> watchForHangs();
  void checkForHang(pid_t pid, Shepherd& shepherd);
  void onGone(pid_t pid, const std::string& why);
  kj::Promise<void> bury(pid_t pid, const Report& running, const std::string& why,
                         std::chrono::milliseconds waited);
  void noteIfAllGone();
  void fail(const Report& started, const Exit& exit);

  EventLoop& loop_;
  const NodeFolder& folder_;
  KeeperMarks marks_;
  OnNews onNews_;
  Message configuration_;
  KeptBlocks blocks_;
  uint64_t settingsVersion_ = 0;
  std::map<pid_t, Shepherd> shepherds_;
  pid_t checker_ = 0;
  std::vector<pid_t> idle_;
  std::map<ContainerId, pid_t> busy_;
  kj::Own<kj::PromiseFulfiller<void>> allGone_;
  Tasks tasks_;
};

}  // namespace heddle
