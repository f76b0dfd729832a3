#include "apps/demandspike/roles.hpp"

namespace demandspike {
namespace {

using heddle::Application;
using heddle::Container;

constexpr int64_t kDefaultWorkers = 3;

// How many workers the cluster could hold at once, beside this master.
int64_t roomForWorkers(const Application& app) {
  int64_t room = 0;
  for (const auto& [name, node] : app.nodes()) {
    if (node.usable() &&
        node.label == app.nodes().at(heddle::environmentValue("HEDDLE_NODE")).label) {
      room += kWorkerSize.timesIn(name == heddle::environmentValue("HEDDLE_NODE")
                                      ? node.capacity - kMasterSize
                                      : node.capacity);
    }
  }
  return room;
}

class LoadMaster final : public heddle::Master {
public:
  LoadMaster(heddle::Terminal& terminal, Plan plan) : terminal_(terminal), plan_(std::move(plan)) {}

  void onStart(Application& app) override {
    const int64_t room = roomForWorkers(app);
    plan_.workers =
        plan_.workers > 0 ? plan_.workers : std::clamp<int64_t>(room, 1, kDefaultWorkers);
    if (plan_.workers > room) {
      app.finish(1, fmt::format("{} of {} can never fit: beside the master, the cluster holds {}; "
                                "{}add cores with 'heddle up --cores' or --nodes",
                                heddle::counted(plan_.workers, "worker"), kWorkerSize.text(), room,
                                room > 0 ? fmt::format("use --workers {}, or ", room) : ""));
      return;
    }
    workers_.resize(plan_.workers);
    for (uint32_t index = 0; index < plan_.workers; ++index) {
      app.request({.id = index, .size = kWorkerSize});
    }
  }

  void onAllocated(Application& app, const Container& container) override {
    heddle::Command command{plan_.argumentsFor("worker")};
    command.arguments.insert(command.arguments.end(),
                             {"--index", std::to_string(container.task.id)});
    app.launch(container, command);
    update(container, "running");
  }

  void onMessage(Application& app, const Container& from, std::string_view message) override {
    workers_.at(from.task.id).tally = Tally::decode(message);
    const Tally sum = total();
    app.setProgress(static_cast<float>(sum.ok + sum.failed + sum.dropped) /
                    static_cast<float>(plan_.requests()));
  }

  void onCompleted(Application& app, const Container& container) override {
    update(container, "completed");
    finishIfDone(app);
  }

  void onFailed(Application& app, const Container& container, const heddle::Exit& exit) override {
    Row& row = update(container, stopping_ ? "stopped" : "failed");
    if (!stopping_ && container.error.empty()) {
      row.container.error = exit.text();
    }
    finishIfDone(app);
  }

  // The workers are being stopped, and their last counts are worth waiting for.
  void onShutdownRequested(Application& app) override {
    stopping_ = true;
    finishIfDone(app);
  }

private:
  struct Row {
    Container container;
    Tally tally;
    std::string state = "waiting";
  };

  Row& update(const Container& container, const std::string& state) {
    Row& row = workers_.at(container.task.id);
    row.container = container;
    row.state = state;
    return row;
  }

  [[nodiscard]] Tally total() const {
    Tally sum;
    for (const Row& row : workers_) {
      sum += row.tally;
    }
    return sum;
  }

  void finishIfDone(Application& app) {
    const bool anyWaiting =
        std::ranges::any_of(workers_, [](const Row& row) { return row.state == "waiting"; });
    if (!app.containers().empty() || (anyWaiting && !stopping_)) {
      return;
    }
    printReport();
    const uint64_t shortfall = plan_.requests() - total().ok;
    app.finish(shortfall == 0 ? 0 : 1,
               shortfall == 0
                   ? ""
                   : fmt::format("{} of {} requests did not succeed", shortfall, plan_.requests()));
  }

  void printReport() const {
    std::vector<std::vector<std::string>> rows{
        {"CONTAINER", "NODE", "STATE", "PROGRESS", "SENT", "OK", "FAILED", "ERROR"}};
    for (const auto& [container, tally, state] : workers_) {
      const bool placed = !container.node.empty();
      rows.push_back({placed ? container.id.text() : "-", placed ? container.node : "-", state,
                      fmt::format("{:.0f}%", 100 * container.progress), std::to_string(tally.sent),
                      std::to_string(tally.ok), std::to_string(tally.failed),
                      container.error.empty() ? "-" : container.error});
    }
    const Tally sum = total();
    terminal_.print(fmt::format("{}\nplanned {}, sent {}, ok {}, failed {}, dropped {}\n",
                                heddle::table(rows), plan_.requests(), sum.sent, sum.ok, sum.failed,
                                plan_.requests() - sum.sent));
  }

  heddle::Terminal& terminal_;
  Plan plan_;
  std::vector<Row> workers_;
  bool stopping_ = false;
};

}  // namespace

int runMaster(heddle::Terminal& terminal, const Plan& plan) {
  return heddle::runManaged(std::make_shared<LoadMaster>(terminal, plan));
}

}  // namespace demandspike
