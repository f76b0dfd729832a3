#include "actors/model/error.hpp"
#include "tests/fault/run.hpp"

namespace heddle::explorer {
namespace {

using sim::Duration;

constexpr int kNotesEachWay = 3;

// Large enough to travel as a patch.
const std::string kBallast(5000, 'x');

bool hasSoundBallast(const sim::Program& program) {
  const std::string ballast = program.variable("BALLAST");
  return !program.command().environment.front().starts_with("BALLAST=") || ballast == kBallast;
}

// Runs a few talking workers to success, and throws if the SDK breaks one of its promises.
class StrictMaster final : public Master {
public:
  explicit StrictMaster(Run& run) : run_(run), wanted_(run.between(1, 5)) {}

  void onStart(Application& app) override {
    for (const auto& [id, container] : app.containers()) {
      onInherited(app, container);
    }
    for (uint64_t task = 0; task < wanted_; ++task) {
      const bool prefers = run_.oneIn(2);
      app.request({task,
                   {run_.between(1, 3) * 250, 256},
                   static_cast<int32_t>(run_.between(0, 1)),
                   prefers ? std::vector{run_.anyNode()} : std::vector<std::string>(),
                   prefers && run_.oneIn(3)});
    }
  }

  void onAllocated(Application& app, const Container& container) override {
    require(!container.task.strict || container.node == container.task.hosts.front(),
            "a strict task was misplaced");
    heard_[container.id] = 0;
    app.launch(container, {{"talker"}, {"BALLAST=" + kBallast}});
    for (int note = 0; note < kNotesEachWay; ++note) {
      app.send(container, std::to_string(note));
    }
  }

  void onInherited(Application& app, const Container& container) override {
    app.release(container);
  }

  void onMessage(Application& /*app*/, const Container& from, std::string_view message) override {
    require(from.inherited || message == std::to_string(heard_.at(from.id)++),
            "a note was lost, repeated or out of order");
  }

  void onCompleted(Application& app, const Container& container) override {
    noteEnd(container);
    if (container.inherited) {
      return;
    }
    require(heard_.at(container.id) == kNotesEachWay, "a worker's end overtook its notes");
    require(done_.insert(container.task.id).second, "a task completed twice");
    if (done_.size() == wanted_) {
      app.finish(0, "");
    }
  }

  void onFailed(Application& app, const Container& container, const Exit& exit) override {
    noteEnd(container);
    require(exit.status != 3, "a worker got its notes lost, repeated or out of order");
    if (!container.inherited) {
      app.request(container.task);
    }
  }

private:
  static void require(bool holds, const char* otherwise) {
    if (!holds) {
      throw Error("{}", otherwise);
    }
  }

  void noteEnd(const Container& container) {
    require(ended_.insert(container.id).second, "a container ended twice");
  }

  Run& run_;
  uint64_t wanted_;
  std::map<ContainerId, int> heard_;
  std::set<ContainerId> ended_;
  std::set<uint64_t> done_;
};

// Echoes its master's notes, then exits.
void talk(sim::Program& program, Duration pause) {
  program.listen([&program, pause, expected = std::make_shared<int>(0)](std::string_view note) {
    if (note != std::to_string((*expected)++) || !hasSoundBallast(program)) {
      program.exit(3);
    }
    program.send(note);
    if (*expected == kNotesEachWay) {
      program.after(pause, [&program] { program.finish(); });
    }
  });
}

Submission randomBatch(Run& run, bool reliable) {
  Submission work = sim::batch(run.between(1, 12), reliable ? "steady" : "flaky");
  work.size = {run.between(1, 4) * 250, run.between(1, 8) * 128};
  work.priority = static_cast<int32_t>(run.between(0, 2));
  work.batch.retries = run.between(0, 2);
  work.maxAttempts = run.oneIn(4) ? 1 : 10;
  if (!reliable && run.oneIn(2)) {
    work.command.timeLimit = Duration(run.between(100, 2000));
  }
  if (run.oneIn(4)) {
    work.constraints.gang = true;
    work.batch.tasks = run.between(1, 4);
  }
  if (run.oneIn(2)) {
    work.command.environment = {"BALLAST=" + kBallast};
  }
  if (run.oneIn(6)) {
    work.constraints.group = {"tasks", run.oneIn(2), run.oneIn(2)};
  }
  if (reliable && run.oneIn(3)) {
    work.command.timeLimit =
        Duration(run.between(6000, 30'000));  // Never reached; it invites backfill.
  }
  if (!reliable && !run.acknowledged.empty() && run.oneIn(3)) {
    work.after = {run.acknowledged.back()};
  }
  if (run.oneIn(3)) {
    for (uint32_t task = 1; task <= work.batch.tasks; ++task) {
      work.batch.lines += std::to_string(task) + "\n";
    }
  }
  return work;
}

}  // namespace

std::string randomConfig(const std::function<int64_t(int64_t, int64_t)>& between) {
  std::string toml = fmt::format(R"(
    timeouts = {{ node = "8s", master = "12s", grant = "8s", stop = "2s" }}
    preemption.grace = "{}ms"
    queues.root.order = "{}"
  )",
                                 between(0, 2000), between(0, 1) == 0 ? "fifo" : "drf");
  for (const char* queue : {"a", "a.x", "a.y", "b"}) {
    toml +=
        fmt::format("[queues.\"{}\"]\nweight = {}\nmax_running_apps = {}\nmaster_share = \"10%\"\n",
                    queue, between(0, 4), between(1, 6));
  }
  return toml;
}

std::string anyQueue(const Run& run) {
  return std::array{"a.x", "a.y", "b"}.at(run.between(0, 2));
}

void definePrograms(Run& run) {
  const auto task = [&run](bool flaky) {
    return [&run, flaky](sim::Program& program) {
      const auto& arguments = program.command().arguments;
      const bool wrongLine =
          arguments.size() > 1 && arguments[1] != program.variable("HEDDLE_TASK_INDEX");
      const int status = wrongLine || !hasSoundBallast(program) || (flaky && run.oneIn(3)) ? 1 : 0;
      program.after(Duration(run.oneIn(2) ? run.between(1, 50) : run.between(50, 5000)),
                    [&program, status] { program.exit(status); });
      if (run.oneIn(5)) {
        program.onTerminate = [] {};
      }
    };
  };
  run.cluster.program("steady", task(false));
  run.cluster.program("flaky", task(true));
  run.cluster.program(
      "talker", [&run](sim::Program& program) { talk(program, Duration(run.between(1, 3000))); });
  run.cluster.master("strict", [&run] { return std::make_shared<StrictMaster>(run); });
}

void submitRandomWork(Run& run) {
  const bool managed = run.oneIn(3);
  const bool reliable = managed || run.oneIn(2);
  Submission work = managed ? sim::managed("strict") : randomBatch(run, reliable);
  work.queue = anyQueue(run);
  if (managed) {
    work.keepContainers = run.oneIn(2);
    work.maxAttempts = run.oneIn(4) ? 1 : 20;
  }
  run.cluster.submitLater(
      work, [&run, mustSucceed = reliable && work.maxAttempts > 1](const Message& answer) {
        if (answer->isApp()) {
          run.acknowledged.push_back(AppId::from(answer->getApp().getId()));
          if (mustSucceed) {
            run.mustSucceed.insert(run.acknowledged.back().number);
          }
        }
      });
}

}  // namespace heddle::explorer
