#include "runtime/node/keeper_process.hpp"

#include <csignal>

#include <sys/wait.h>

#include "actors/model/error.hpp"
#include "actors/model/node_faults.hpp"
#include "actors/node/keeper.hpp"
#include "runtime/net/frame.hpp"
#include "runtime/net/repair.hpp"
#include "runtime/net/sockets.hpp"
#include "runtime/node/health/health_monitor.hpp"
#include "runtime/os/logging.hpp"

namespace heddle {
namespace {

// The keeper forks, which is safe only with one thread, so its actor runs on the event loop itself.
class KeeperProcess final : private Context {
public:
  KeeperProcess(EventLoop& loop, const NodeFolder& folder, const KeeperMarks& marks)
      : loop_(loop),
        keeper_(*this, marks.enforcement()),
        shepherds_(loop, folder, marks,
                   [this](const Message& message) { onShepherdMessage(message); }),
        healthMonitor_(loop, folder, shepherds_,
                       [this](const Message& message) { deliver(Address::kProcesses, message); }) {}

  void listen(const Path& socket) {
    tasks_.add(acceptAll(loop_, listenOnPath(loop_, socket, kPrivateFile),
                         [this](kj::AuthenticatedStream agent) {
                           attach(kj::heap<Connection>(loop_, std::move(agent.stream)));
                         }));
  }

  ~KeeperProcess() noexcept override = default;

  kj::Promise<void> stop() {
    healthMonitor_.stop();
    return shepherds_.stopAll();
  }

private:
  void onShepherdMessage(const Message& message) {
    if (message->isContainerEnded()) {
      healthMonitor_.dateLogs(message->getContainerEnded().getContainer());
    }
    deliver(Address::kProcesses, message);
    // A check makes room on a full disk, and removes the folder that a dead shepherd has left.
    if (message->isHealthProblem() || (message->isContainerEnded() &&
                                       wasCutShortByNode(message->getContainerEnded().getExit()))) {
      healthMonitor_.checkAgain();
    }
  }

  void attach(kj::Own<Connection> connection) {
    const Address address = takeNext(nextAddress_);
    agents_[address] = connection.get();
    deliver(address, openedBy(*identity(wire::Role::AGENT)));
    auto served = connection
                      ->serve([this, address](const Message& message) -> kj::Promise<void> {
                        deliver(address, message);
                        return kj::READY_NOW;
                      })
                      .then([this, address](const std::string& why) {
                        agents_.erase(address);
                        deliver(address, closedBecause(why));
                      });
    tasks_.add(served.attach(std::move(connection)));
  }

  void deliver(Address from, const Message& message) {
    keeper_.deliver(from, *message);
    if (!std::exchange(settleQueued_, true)) {
      tasks_.add(kj::evalLater([this] {
        settleQueued_ = false;
        keeper_.settle();
      }));
    }
  }

  void transmit(Address to, Message message) override {
    if (to == Address::kProcesses) {
      for (const Message& order : unbatch(message)) {
        shepherds_.handle(order);
        if (order->isConfigure()) {
          healthMonitor_.configure(Owned<wire::NodeSettings>(order->getConfigure()));
        }
      }
    } else if (const auto agent = agents_.find(to); agent == agents_.end()) {
      return;
    } else if (message->isHangUp()) {
      agent->second->close("another agent has connected");
    } else {
      agent->second->send(message);
    }
  }

  [[nodiscard]] uint64_t now() const override { return wallClockMs(); }
  void log(Level level, const std::string& text) override { heddle::log(level, "keeper", text); }
  void tickAfter(std::chrono::milliseconds /*delay*/) override {
    throw Error("a keeper has no timer");
  }
  Address spawn(std::string /*name*/, Owned<wire::Identity> /*who*/,
                ActorFactory /*create*/) override {
    throw Error("a keeper has no child actors");
  }
  void exit(int /*status*/) override { throw Error("a keeper exits only on a signal"); }

  EventLoop& loop_;
  node::Keeper keeper_;
  Shepherds shepherds_;
  HealthMonitor healthMonitor_;
  std::map<Address, Connection*> agents_;
  Address nextAddress_ = Address::kFirstConnection;
  bool settleQueued_ = false;
  Tasks tasks_;
};

}  // namespace

void runKeeper(const NodeFolder& folder) {
  if (!std::filesystem::exists(folder.credential())) {
    throw Error("there is no node in {}; enrol one with 'heddle node --join'",
                folder.root.string());
  }
  PidFile running(folder.keeperPid(), "this node's keeper");
  makeFolder(folder.logs(), kPrivateFolder);
  EventLoop::captureInterrupts();
  EventLoop loop;
  const KeeperMarks marks = KeeperMarks::claim(folder);
  KeeperProcess keeper(loop, folder, marks);
  keeper.listen(folder.keeperSocket());
  loop.wait(loop.onInterrupt().exclusiveJoin(keepRepairing(loop, folder.root, [&] {
    running.renew();
    if (!std::filesystem::is_socket(folder.keeperSocket())) {
      keeper.listen(folder.keeperSocket());
    }
  })));
  loop.wait(keeper.stop());
  std::ignore = std::signal(SIGCHLD, SIG_DFL);  // Clearing up waits for children of its own.
  cleanUpAfterKeeper(folder);
  if (marks.cgroup) {  // In case the file that names them was deleted.
    std::ranges::for_each(marks.cgroup->folders(), removeCgroup);
  }
  while (wait(nullptr) > 0) {
  }
}

}  // namespace heddle
