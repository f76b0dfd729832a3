#include "runtime/client/submit/app_spec.hpp"
#include "tests/scenario/story.hpp"

namespace heddle::story {
namespace {

constexpr size_t kLarge = 100'000;
constexpr uint32_t kManyTasks = 60;

// Adds up all that any actor receives.
void measureTraffic(Cluster& cluster, size_t& bytes) {
  cluster.overhear([&bytes](Received message) { bytes += sizeInBytes(message); });
}

std::string scriptAround(const std::string& middle) {
  return std::string(kLarge / 2, 'x') + middle + std::string(kLarge / 2, 'y') + middle;
}

}  // namespace

TEST_CASE("a batch's traffic does not grow as its size times its tasks") {
  Cluster cluster({.nodes = 2, .nodeSize = {64'000, 65'536}});
  Submission work = batch(kManyTasks, "check");
  std::function<bool(sim::Program&)> isRight;
  SUBCASE("lines inside a long argument") {
    work.command.arguments.push_back(scriptAround("{}"));
    for (uint32_t task = 1; task <= kManyTasks; ++task) {
      work.batch.lines += std::to_string(task) + "\n";
    }
    isRight = [](sim::Program& program) {
      return program.command().arguments.at(1) ==
             scriptAround(program.variable("HEDDLE_TASK_INDEX"));
    };
  }
  SUBCASE("the environment of a gang") {
    work.constraints.gang = true;
    work.command.environment = {"LARGE=" + scriptAround("")};
    isRight = [](sim::Program& program) {
      return program.variable("LARGE") == scriptAround("") &&
             program.variable("HEDDLE_GANG_SIZE") == std::to_string(kManyTasks);
    };
  }
  cluster.program("check", [&](sim::Program& program) {
    program.after(1s, [&] { program.exit(isRight(program) ? 0 : 1); });
  });
  size_t bytes = 0;
  measureTraffic(cluster, bytes);
  CHECK(cluster.await(cluster.submit(work))->getState() == AppState::SUCCEEDED);
  CHECK(bytes < 25 * kLarge);
}

TEST_CASE("a list of files is not sent again for each task") {
  Cluster cluster({.nodes = 1, .nodeSize = {64'000, 65'536}});
  size_t bytes = 0;
  measureTraffic(cluster, bytes);
  const Message answer = cluster.call(Message::build([&](Draft out) {
    out.initSubmit().setKey(std::string(32, 'a'));
    writeAppSpec(batch(kManyTasks, "sleep 1s"), out.getSubmit().initSpec());
    for (int index = 0; auto file : out.getSubmit().getSpec().initFiles(100)) {
      file.setName(std::to_string(++index));
      file.setUrl("file:///" + std::string(kLarge / 100, 'x'));
    }
  }));
  CHECK(cluster.await(AppId::from(answer->getApp().getId()))->getState() == AppState::SUCCEEDED);
  CHECK(bytes < 25 * kLarge);
}

TEST_CASE("a master's large command is sent once, and again to whoever has lost it") {
  Cluster cluster({.nodes = 1, .nodeSize = {10'000, 65'536}});
  const auto master = std::make_shared<Script>(kManyTasks);
  master->worker = {"sleep", "5s", "0", scriptAround("")};
  size_t bytes = 0;
  measureTraffic(cluster, bytes);
  const AppId app = cluster.submitUnmanaged(master);
  cluster.runFor(7s);
  SUBCASE("nobody") {}
  SUBCASE("a manager") {
    restartManager(cluster, 1s);
  }
  SUBCASE("an agent") {
    cluster.crash("node-1/node");
  }
  CHECK(cluster.await(app)->getState() == AppState::SUCCEEDED);
  CHECK(cluster.starts() == kManyTasks);
  CHECK(bytes < 25 * kLarge);
}

TEST_CASE("a keeper drops a command when its application ends") {
  Cluster cluster({.nodes = 1});
  Submission work = batch(4, "sleep 1s");
  work.command.environment = {"SECRET=" + scriptAround("")};
  int kept = 0;
  int dropped = 0;
  cluster.overhear([&](Received message) {
    kept += message.isKeepBlock() ? 1 : 0;
    dropped += message.isDropBlock() && message.getDropBlock() != 0 ? 1 : 0;
  });
  cluster.await(cluster.submit(work));
  cluster.runFor(1s);
  CHECK(kept == 3);  // The manager, the agent and the keeper.
  CHECK(dropped == 2);
}

}  // namespace heddle::story
