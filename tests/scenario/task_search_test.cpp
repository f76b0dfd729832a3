#include <numeric>

#include "actors/model/store_keys.hpp"
#include "runtime/client/connection/reports.hpp"
#include "tests/scenario/story.hpp"

namespace heddle::story {
namespace {

using wire::TaskState;
using Indices = std::vector<uint32_t>;

Indices indicesFound(Cluster& cluster, const AppId& app, const std::vector<TaskState>& states) {
  Indices found;
  for (uint32_t from = 0;;) {
    const Message reply = cluster.call(
        Message::build([&](Draft out) { writeTaskQuery(app, states, from, 300, out); }));
    for (const auto task : reply->getFoundTasks().getTasks()) {
      found.push_back(task.getIndex());
    }
    if (!reply->getFoundTasks().getMore()) {
      return found;
    }
    from = reply->getFoundTasks().getNext();
  }
}

Indices indicesFrom(uint32_t first, uint32_t count) {
  Indices all(count);
  std::iota(all.begin(), all.end(), first);
  return all;
}

// Leaves the store as a manager without the index would have.
void dropResultIndex(Cluster& cluster, const AppId& app) {
  const std::string key = keys::app(app.number);
  const auto record =
      cluster.disk().get(key).with([](auto out) { out.getApp().setIndexedResults(0); });
  const auto request = Owned<wire::StoreRequest>::build([&](auto out) {
    auto changes = out.initChanges(2);
    changes[0].setKey(key);
    changes[0].setPut(*record);
    changes[1].setKey(keys::history(app.number) + "index/");
    changes[1].setErasePrefix();
  });
  cluster.disk().commit(cluster.disk().epoch(), request->getChanges());
}

}  // namespace

TEST_CASE("tasks are found by number, in whatever order and by whichever manager they ended") {
  Cluster cluster({.nodes = 2, .nodeSize = {8000, 16384}});
  cluster.program("uneven", [](sim::Program& program) {
    const int index = std::stoi(program.variable("HEDDLE_TASK_INDEX"));
    program.after(sim::Duration(index == 410 ? 60'000 : 100 + (index * 37 % 400)),
                  [&program, index] { program.exit(index % 205 == 0 ? 1 : 0); });
  });
  Submission work = batch(620, "uneven");
  work.batch.firstTask = 400;
  const AppId app = cluster.submit(work);
  cluster.runFor(3s);
  CHECK(indicesFound(cluster, app, {}) == indicesFrom(400, 620));

  cluster.kill("manager");
  dropResultIndex(cluster, app);
  cluster.start("manager");
  cluster.await(app);
  CHECK(indicesFound(cluster, app, {}) == indicesFrom(400, 620));
  CHECK(indicesFound(cluster, app, {TaskState::FAILED}) == Indices{410, 615, 820});
  CHECK(indicesFound(cluster, app, {TaskState::SUCCEEDED}).size() == 617);
  CHECK(indicesFound(cluster, app, {TaskState::PENDING, TaskState::STOPPED}).empty());
}

TEST_CASE("the running tasks of a huge batch are found without going through the rest") {
  Cluster cluster({.nodes = 1});
  const AppId app = cluster.submit(batch(10'000'000, "sleep 1h"));
  runUntilRunning(cluster, 2);
  const Message reply = cluster.call(Message::build([&](Draft out) {
    writeTaskQuery(app, {TaskState::RUNNING, TaskState::FAILED, TaskState::STOPPED}, 0, 500, out);
  }));
  CHECK(reply->getFoundTasks().getTasks().size() == 2);
  CHECK_FALSE(reply->getFoundTasks().getMore());
}

}  // namespace heddle::story
