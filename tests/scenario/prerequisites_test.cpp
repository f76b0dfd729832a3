#include "tests/scenario/story.hpp"

namespace heddle::story {
namespace {

AppId submitToBeginIn(Cluster& cluster, sim::Duration delay) {
  Submission work = batch(1, "sleep 1s");
  work.begin = std::chrono::system_clock::time_point(
      std::chrono::milliseconds(sim::kStartOfTimeMs) + cluster.timeline().now() + delay);
  return cluster.submit(work);
}

}  // namespace

TEST_CASE("an application begins at its time, and no earlier") {
  Cluster cluster;
  const AppId app = submitToBeginIn(cluster, 3min);
  const uint64_t begin = cluster.status(app)->getBeginAt();
  CHECK(cluster.why(app).ends_with("UTC, which is in 3m00s (--begin)"));
  cluster.runFor(70s);
  SUBCASE("across a restart") {
    restartManager(cluster, 1s);
  }
  SUBCASE("across a failover") {
    cluster.failOver();
  }
  SUBCASE("though the clock jumps past it") {
    cluster.skewClock("manager", 24h);
    cluster.runFor(30s);
    CHECK(cluster.why(app).find("believed only ten minutes after a jump") != std::string::npos);
    cluster.skewClock("manager", {});
  }
  CHECK(cluster.starts() == 0);
  const AppReport ended = cluster.await(app);
  CHECK(ended->getState() == AppState::SUCCEEDED);
  CHECK(ended->getStartedAt() >= begin);
  CHECK(ended->getStartedAt() < begin + 3000);
}

TEST_CASE("an application that is killed before its time never begins") {
  Cluster cluster;
  const AppId app = submitToBeginIn(cluster, 10s);
  cluster.killApp(app);
  CHECK(cluster.await(app)->getState() == AppState::KILLED);
  cluster.runFor(20s);
  CHECK(cluster.starts() == 0);
  CHECK_THROWS(submitToBeginIn(cluster, 24h * 400));
}

TEST_CASE("an application runs after any end, or only after a failure") {
  Cluster cluster;
  const auto following = [&](std::vector<AppId> any, std::vector<AppId> failures) {
    Submission work = batch(1, "sleep 1s");
    work.afterAny = std::move(any);
    work.afterFailure = std::move(failures);
    return cluster.submit(work);
  };
  const AppId good = cluster.submit(batch(1, "sleep 10s"));
  const AppId bad = cluster.submit(batch(1, "sleep 10s 3"));
  const AppId always = following({good, bad}, {});
  const AppId needed = following({good}, {bad});
  const AppId needless = following({}, {bad, good});
  restartManager(cluster, 1s);
  CHECK(cluster.why(needed) ==
        "it runs after application 1 (--after-any), and after application 2 (--after-failure)");
  CHECK(cluster.await(always)->getState() == AppState::SUCCEEDED);
  CHECK(cluster.await(needed)->getState() == AppState::SUCCEEDED);
  const AppReport unrun = cluster.await(needless);
  CHECK(unrun->getOutcome().getAwaited() == good.number);
  CHECK(view(unrun->getOutcome().getDiagnostics()) ==
        "it was to run only if application 1 failed, and that succeeded");
  CHECK(cluster.starts() == 4);
  CHECK_THROWS(following({}, {good}));
  CHECK(cluster.await(following({good}, {bad}))->getState() == AppState::SUCCEEDED);
}

}  // namespace heddle::story
