#include <doctest/doctest.h>

#include "actors/node/container/log_shares.hpp"
#include "tests/unit/recording_driver.hpp"

namespace heddle::unit {
namespace {

using namespace std::chrono_literals;
using PieceKind = node::LogPiece::Kind;
using PieceIds = std::vector<size_t>;

// Of 1000 MiB. It is low under 100 MiB free and short under 75, and a trim aims for 150.
node::DiskSpace diskWithFree(uint64_t mib) {
  return {.size = {1000 * limits::kMib, 1000},
          .free = {mib * limits::kMib, 900},
          .reserve = {50 * limits::kMib, 100},
          .margin = {50 * limits::kMib, 100}};
}

struct ScratchUser : RecordingDriver {
  node::ScratchCheck check;
  std::optional<Exit> exit;

  explicit ScratchUser(uint64_t askedMib = 0) : check(askedMib, 0, time) {
    space = diskWithFree(900);
  }

  void write(uint64_t mib) {
    scratch.use.bytes += mib * limits::kMib;
    space.free.bytes -= mib * limits::kMib;
  }

  void pass(node::Instant::duration duration) {
    const node::Instant until = time + duration;
    while (check.nextTimer() <= until) {
      time = check.nextTimer();
      exit = check.check(*this);
    }
    time = until;
  }
};

// Pieces of 10 MiB, numbered from `firstId`.
node::UserLogs logsOf(const std::string& user, size_t count, PieceKind kind, size_t firstId) {
  node::UserLogs logs{user, {count * 10 * limits::kMib, count}};
  for (size_t index = 0; index < count; ++index) {
    logs.pieces.push_back(
        {kind, static_cast<int64_t>(index), {10 * limits::kMib, 1}, firstId + index});
  }
  return logs;
}

}  // namespace

TEST_CASE("scratch space is not counted for a short task, or again on a still disk") {
  ScratchUser task;
  task.pass(99ms);
  CHECK(task.countSteps == 0);
  task.pass(1h);
  CHECK(task.countSteps == 1);
}

TEST_CASE("scratch space is counted at once when the disk has grown by enough to matter") {
  ScratchUser task(100);
  task.pass(1s);
  task.write(100);
  task.pass(1s);
  CHECK(task.countSteps == 1);
  task.write(1);
  task.pass(100ms);
  REQUIRE(task.exit);
  CHECK(task.exit->text() ==
        "was killed: used 101 MiB of scratch space, over its limit of 100 MiB; raise --disk");
}

TEST_CASE("scratch space that grows while others shrink is found, and half the disk is usual") {
  ScratchUser task;
  task.pass(1s);
  task.scratch.use.bytes = 501 * limits::kMib;
  task.space.free.bytes += 1;
  task.pass(10s);
  REQUIRE(task.exit);
  CHECK(task.exit->diagnostics.ends_with("500 MiB (node.scratch_size); raise --disk"));
}

TEST_CASE("a count of scratch space that has yet to end can stop a task") {
  ScratchUser task(10);
  task.scratch.complete = false;
  task.pass(200ms);
  CHECK(task.countSteps > 50);
  task.write(11);
  task.pass(1ms);
  CHECK(task.exit);
}

TEST_CASE("on a short disk, the largest task of the user with most scratch space is stopped") {
  ScratchUser task;
  task.write(300);
  task.space = diskWithFree(70);
  const auto other = [&](uint64_t user, uint64_t mib, node::Instant asOf = node::kNever) {
    task.otherNotes.push_back({user, {mib * limits::kMib, 1}, asOf});
  };
  bool stops = false;
  SUBCASE("another user has more in smaller tasks") {
    other(1, 200);
    other(1, 200);
  }
  SUBCASE("its user has a larger task") {
    other(0, 400);
  }
  SUBCASE("a neighbour has yet to look") {
    other(1, 0, node::Instant());
  }
  SUBCASE("logs and cached files make the room") {
    task.trimmableBytes = 50 * limits::kMib;
  }
  SUBCASE("it has too little to be the cause") {
    task.scratch.use.bytes = 20 * limits::kMib;
  }
  SUBCASE("its user has most") {
    other(1, 400);
    other(0, 200);
    stops = true;
  }
  task.pass(1s);
  CHECK(task.exit.has_value() == stops);
}

TEST_CASE("a task waits for a shortage whose cause may be on another node, unless it adds to it") {
  ScratchUser task;
  task.write(100);
  task.space = diskWithFree(70);
  task.pass(1s);
  task.space = diskWithFree(50);
  task.write(1);
  task.pass(1s);
  REQUIRE_FALSE(task.exit);
  SUBCASE("the cause is stopped") {
    task.space = diskWithFree(800);
    task.pass(1min);
    CHECK_FALSE(task.exit);
  }
  SUBCASE("the disk stays short") {
    task.pass(2s);
    CHECK(task.exit);
  }
  SUBCASE("it goes on writing") {
    task.write(10);
    task.pass(100ms);
    CHECK(task.exit);
  }
}

TEST_CASE("scratch space is counted as soon as the disk is low") {
  ScratchUser task(900);
  task.pass(1s);
  task.write(810);
  task.pass(500ms);
  CHECK(task.ownNote.use == task.scratch.use);
}

TEST_CASE("a log on a short disk is left whole while more scratch space is about to give way") {
  for (const uint64_t scratchMib : {20, 500}) {
    RecordingDriver driver;
    driver.space = diskWithFree(70);
    driver.otherNotes.push_back({1, {scratchMib * limits::kMib, 1}});
    node::Output output(driver, {driver.out, driver.err, nullptr}, 128 * limits::kMib, false);
    for (const uint64_t mib : {10, 12}) {
      driver.out.written = mib * limits::kMib;
      output.update(driver.time);
    }
    CHECK(driver.out.droppedParts.empty() == (scratchMib == 500));
  }
}

TEST_CASE("on a full disk, the heaviest user's growing tasks all stop, and await nobody") {
  for (const bool grows : {false, true}) {
    ScratchUser task;
    task.write(200);
    task.pass(1s);
    task.otherNotes = {{0, {700 * limits::kMib, 1}, node::kNever}, {1, {}, node::Instant()}};
    task.write(grows ? 50 : 0);
    task.space = diskWithFree(10);
    task.pass(500ms);
    CHECK(task.exit.has_value() == grows);
  }
}

TEST_CASE("a disk that fills fast is looked at early, and then at once") {
  ScratchUser task;
  task.check.onAlarm(task.time);
  task.pass(0ms);
  CHECK(task.countSteps == 1);
  task.space = diskWithFree(500);
  task.time = task.check.nextTimer();
  task.pass(0ms);
  CHECK(task.check.nextTimer() == task.time + 1ms);
}

TEST_CASE("a log on a low disk is cut short only if its user has most") {
  for (const bool hasMost : {false, true}) {
    RecordingDriver driver;
    driver.space = diskWithFree(90);
    driver.hasMostLogs = hasMost;
    node::Output output(driver, {driver.out, driver.err, nullptr}, 128 * limits::kMib, false);
    driver.out.written = 1000;
    output.update(driver.time);
    CHECK(driver.takeCalls().empty());
    driver.out.written = 5 * limits::kMib;
    output.update(driver.time);
    CHECK(driver.takeCalls() == "make room");
    CHECK(driver.out.droppedParts.size() == (hasMost ? 2 : 0));
    CHECK(driver.out.cutForRoom == hasMost);
  }
}

TEST_CASE("the user with most logs is trimmed first, down to the next") {
  const auto trim = node::chooseLogsToTrim(
      {logsOf("ann", 4, PieceKind::kOldContainer, 100), logsOf("bob", 8, PieceKind::kPart, 0)},
      diskWithFree(90), 0);
  CHECK(trim.pieces == PieceIds{0, 1, 2, 3, 4, 100});
  CHECK(trim.blockedBy.empty());
}

TEST_CASE("logs that a client awaits go only from a short disk, and before other users'") {
  const std::vector users{logsOf("ann", 1, PieceKind::kOldContainer, 100),
                          logsOf("bob", 20, PieceKind::kAwaitedPart, 0)};
  const auto low = node::chooseLogsToTrim(users, diskWithFree(90), 0);
  CHECK(low.pieces.empty());
  CHECK(low.blockedBy == "bob");
  CHECK(node::chooseLogsToTrim(users, diskWithFree(70), 0).pieces ==
        PieceIds{0, 1, 2, 3, 4, 5, 6, 7});
}

TEST_CASE("logs do not give way to a heavier user of scratch space, or all of a user's latest") {
  const std::vector users{logsOf("ann", 7, PieceKind::kRecentContainer, 0)};
  CHECK(node::chooseLogsToTrim(users, diskWithFree(0), 0).pieces == PieceIds{0, 1});
  CHECK(node::chooseLogsToTrim(users, diskWithFree(0), 70 * limits::kMib).pieces.empty());
}

}  // namespace heddle::unit
