#include "runtime/manager/network_threads.hpp"

#include <sched.h>

#include "runtime/net/handshake_throttle.hpp"

namespace heddle {
namespace {

// The actors need cores too. There are always two, so that small clusters run as large ones do.
size_t usualThreadCount() {
  cpu_set_t allowed;
  const int cores = sched_getaffinity(0, sizeof(allowed), &allowed) == 0
                        ? CPU_COUNT(&allowed)
                        : static_cast<int>(std::thread::hardware_concurrency());
  return std::clamp(cores / 2, 2, 8);
}

// Only the thread that serves the connection touches this.
struct HandedConnection {
  std::shared_ptr<Arrival> arrival;  // Until it is open.
  std::vector<std::function<void(Connection&)>> earlyActions;
  Connection* open = nullptr;
};

}  // namespace

struct NetworkThreads::Greeter {
  explicit Greeter(TaskLoop& tasks) : loop(tasks.loop()) {}

  EventLoop& loop;
  HandshakeThrottle handshakes{loop};
};

NetworkThreads::NetworkThreads(TaskLoop& owner, size_t count) : owner_(owner) {
  for (size_t left = count > 0 ? count : usualThreadCount(); left > 0; --left) {
    const auto& thread = threads_.emplace_back(fmt::format("network-{}", threads_.size()), owner);
    greeters_.push_back(Remote<Greeter>::make(thread.port()));
  }
}

kj::Promise<void> NetworkThreads::greet(const std::shared_ptr<Arrival>& arrival) {
  return greeters_[greetings_++ % greeters_.size()].run(owner_, [arrival](Greeter& greeter) {
    return greeter.handshakes.pass()
        .then([&own = *arrival, &greeter] { return own.greet(greeter.loop); })
        .attach(std::shared_ptr(arrival));
  });
}

std::vector<TaskLoop::Port> NetworkThreads::ports() const {
  std::vector<TaskLoop::Port> all;
  all.reserve(threads_.size());
  for (const LoopThread& thread : threads_) {
    all.push_back(thread.port());
  }
  return all;
}

Handover::Handover(const TaskLoop::Port& to, const Gate::Entrant& entrant) {
  const auto handed = std::make_shared<HandedConnection>(HandedConnection{entrant.arrival});
  open = [handed, welcome = entrant.welcome](EventLoop& loop) {
    auto connection = std::exchange(handed->arrival, nullptr)->open(loop);
    connection->send(welcome);
    handed->open = connection.get();
    for (const auto& action : std::exchange(handed->earlyActions, {})) {
      action(*connection);
    }
    return connection.attach(kj::defer([handed] { handed->open = nullptr; }));
  };
  control = [to, handed](std::function<void(Connection&)> action) {
    to->push([handed, action = std::move(action)](TaskLoop&) {
      if (handed->open != nullptr) {
        action(*handed->open);
      } else if (handed->arrival != nullptr) {
        handed->earlyActions.push_back(action);
      }
    });
  };
}

}  // namespace heddle
