#include "tests/scenario/story.hpp"

namespace heddle::story {
namespace {

constexpr auto kHundredDays = 2400h;

void enrolOneNode(Cluster& cluster) {
  cluster.call(Message::build([](Draft out) { out.setEnrolNode("far"); }));
}

void issueForAnHour(Cluster& cluster) {
  cluster.call(Message::build([](Draft out) {
    out.initIssueCredential().setHolder(*identity(wire::Role::USER, "user"));
    out.getIssueCredential().setLifetimeMs(3'600'000);
  }));
}

size_t storedUnder(Cluster& cluster, const std::string& prefix) {
  size_t count = 0;
  cluster.disk().scan(prefix, prefix + "~", [&](const std::string&, const Record&) {
    ++count;
    return true;
  });
  return count;
}

// Two credentials, a reserved id and a finished application.
void leaveThingsThatExpire(Cluster& cluster) {
  enrolOneNode(cluster);
  issueForAnHour(cluster);
  cluster.call(Message::build([](Draft out) { out.setReserveApp(); }));
  cluster.await(cluster.submit(batch(1, "sleep 1ms")));
}

size_t thingsLeft(Cluster& cluster) {
  return storedUnder(cluster, "live/credential/") + storedUnder(cluster, "live/reserved/") +
         storedUnder(cluster, "live/app/");
}

}  // namespace

TEST_CASE("a brief jump of the manager's clock deletes nothing, old or new") {
  for (const int variant : {0, 1, 2, 3, 4, 5, 6, 7}) {
    const bool forward = (variant & 1) != 0;
    const bool restarts = (variant & 2) != 0;
    const bool madeInJump = (variant & 4) != 0;
    CAPTURE(variant);
    Cluster cluster({.nodes = 1});
    if (!madeInJump) {
      leaveThingsThatExpire(cluster);
    }
    cluster.skewClock("manager", forward ? kHundredDays : -kHundredDays);
    if (restarts) {
      restartManager(cluster, 1s);
    }
    if (madeInJump) {
      leaveThingsThatExpire(cluster);
    }
    cluster.runFor(4s);
    cluster.skewClock("manager", 0s);
    cluster.runFor(11min);
    CHECK(thingsLeft(cluster) == 4);
  }
}

TEST_CASE("a jump that lasts is believed, and so is a long stop") {
  for (const bool stops : {false, true}) {
    Cluster cluster({.nodes = 1});
    leaveThingsThatExpire(cluster);
    cluster.skewClock("manager", kHundredDays);
    if (stops) {
      restartManager(cluster, 1s);
    }
    cluster.runFor(9min);
    CHECK(thingsLeft(cluster) == 4);
    cluster.runFor(2min);
    CHECK(thingsLeft(cluster) == 0);
  }
}

TEST_CASE("a credential that was issued while the clock was ahead lasts no longer for it") {
  Cluster cluster({.nodes = 1});
  cluster.skewClock("manager", kHundredDays);
  issueForAnHour(cluster);
  cluster.skewClock("manager", 0s);
  cluster.runFor(59min);
  CHECK(storedUnder(cluster, "live/credential/") == 1);
  cluster.runFor(2min);
  CHECK(storedUnder(cluster, "live/credential/") == 0);
}

TEST_CASE("a jump brings no drain's deadline nearer") {
  for (const bool restarts : {false, true}) {
    Cluster cluster({.nodes = 1});
    cluster.submit(batch(1, "sleep 1h"));
    runUntilRunning(cluster, 1);
    cluster.call(sim::drainRequest("node-1", 2min));
    cluster.skewClock("manager", kHundredDays);
    if (restarts) {
      restartManager(cluster, 1s);
    }
    cluster.call(sim::drainRequest("node-1", 1h));
    cluster.runFor(4s);
    cluster.skewClock("manager", 0s);
    cluster.runFor(100s);
    CHECK(cluster.running() == 1);
    cluster.runFor(30s);
    CHECK(cluster.running() == 0);
  }
}

}  // namespace heddle::story
