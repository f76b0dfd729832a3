#pragma once

#include <map>

#include "actors/model/exit.hpp"
#include "actors/model/ids.hpp"
#include "runtime/config/home.hpp"
#include "runtime/net/connection.hpp"

namespace heddle {

// The keeper's pool of shepherds: what stands behind Address::kProcesses. A shepherd is reused, so
// a short task costs one process, and is let go once it has been idle for a while.
class Shepherds {
public:
  using OnEnded = std::function<void(const Message&)>;

  Shepherds(EventLoop& loop, NodeFolder folder, OnEnded onEnded);

  // A `launch` or a `stop`.
  void obey(const Message& order);

  // Stops every container, and takes no more. Kept when all are gone.
  kj::Promise<void> stopAll();

private:
  struct Shepherd {
    kj::Own<Connection> connection;
    Report running{};
    kj::Promise<void> retirement = nullptr;
  };

  void launch(const Message& order);
  pid_t hire();
  void onReport(pid_t pid, const Message& report);
  void onGone(pid_t pid, const std::string& why);
  void fail(const Report& started, wire::ExitReason reason, const std::string& why);

  EventLoop& loop_;
  NodeFolder folder_;
  OnEnded onEnded_;
  std::string mark_;
  std::map<pid_t, Shepherd> shepherds_;
  std::vector<pid_t> idle_;
  std::map<ContainerId, pid_t> busy_;
  kj::Own<kj::PromiseFulfiller<void>> allGone_;
  Tasks tasks_;
};

// Kills whatever is left of the containers of a keeper that died together with its shepherds.
void killOrphans(const NodeFolder& folder);

}  // namespace heddle
