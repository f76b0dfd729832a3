#pragma once

#include <doctest/doctest.h>

#include "actors/model/error.hpp"
#include "runtime/sim/cluster.hpp"

namespace heddle::story {

using namespace std::chrono_literals;
using sim::batch;
using sim::Cluster;
using sim::managed;
using wire::AppState;
using wire::ExitReason;
using Kind = wire::Message;

// Add to it to give `adhoc` more settings.
inline const std::string kTwoQueues =
    "[queues.prod]\nguarantee = \"70%\"\n[queues.adhoc]\nguarantee = \"30%\"\n";

inline Submission in(const std::string& queue, Submission work) {
  work.queue = queue;
  return work;
}

inline Submission sized(int64_t cores, Submission work) {
  work.size.milliCores = 1000 * cores;
  return work;
}

inline Submission limited(sim::Duration timeLimit, Submission work) {
  work.command.timeLimit = timeLimit;
  return work;
}

inline Submission gang(uint32_t tasks, const std::string& command) {
  Submission work = batch(tasks, command);
  work.constraints.gang = true;
  return work;
}

inline void runUntilRunning(Cluster& cluster, size_t containers) {
  cluster.runUntil([&] { return cluster.running() == containers; });
}

inline wire::NodeState stateOfNode(Cluster& cluster, unsigned number) {
  return cluster.call(Message::build([](Draft out) { out.setListNodes(""); }))
      ->getNodes()[number - 1]
      .getState();
}

inline void restartManager(Cluster& cluster, sim::Duration outage) {
  cluster.kill("manager");
  cluster.runFor(outage);
  cluster.start("manager");
}

// A master whose callbacks a test fills in, and which notes what it is told.
struct Script final : Master {
  std::vector<Task> tasks;
  std::vector<std::string> worker{"sleep", "5s"};
  bool launches = true;
  bool asGang = false;
  std::function<void(Application&)> onWarning = [](Application&) {};
  std::function<void(Application&)> eachTick = [](Application&) {};

  std::vector<Container> allocated;
  std::vector<Container> inherited;
  std::vector<Exit> failures;
  std::vector<std::string> messages;
  std::vector<std::string> events;
  size_t completed = 0;

  explicit Script(size_t count = 0) : tasks(count, Task{.size = {1000, 256}}) {}

  void onStart(Application& app) override {
    for (const auto& [id, container] : app.containers()) {
      inherited.push_back(container);
    }
    if (asGang) {
      app.requestGang(tasks.front(), tasks.size());
      return;
    }
    for (const Task& task : tasks) {
      app.request(task);
    }
  }
  void onAllocated(Application& app, const Container& container) override {
    allocated.push_back(container);
    if (launches) {
      app.launch(container, {worker});
    }
  }
  void onCompleted(Application& app, const Container& /*container*/) override {
    if (++completed == tasks.size() + inherited.size()) {
      app.finish(0, "");
    }
  }
  void onFailed(Application& /*app*/, const Container& /*container*/, const Exit& exit) override {
    failures.push_back(exit);
  }
  void onMessage(Application& /*app*/, const Container& /*from*/,
                 std::string_view message) override {
    messages.emplace_back(message);
  }
  void onNodeChanged(Application& /*app*/, const std::string& name) override {
    events.push_back(name);
  }
  void onPreemptionWarning(Application& app, const Container& /*container*/) override {
    onWarning(app);
  }
  void onTick(Application& app) override { eachTick(app); }
  void onShutdownRequested(Application& app) override {
    events.emplace_back("shutdown");
    app.finish(1, "");
  }
  void onExit(Application& /*app*/) override { events.emplace_back("exit"); }
};

}  // namespace heddle::story
