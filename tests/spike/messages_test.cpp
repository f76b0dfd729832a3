#include "apps/demandspike/cluster/messages.hpp"

#include "apps/demandspike/cluster/recovery.hpp"
#include "tests/spike/plans.hpp"

namespace demandspike::test {

TEST_CASE("a long message arrives whole, and the tail of one not at all") {
  const Checkpoint checkpoint{7, std::string(2 * kPieceBytes, '\xff')};
  const auto pieces = piecesOf(encode(checkpoint));
  REQUIRE(pieces.size() == 3);
  Reassembler reassembler;
  for (const size_t index : {1, 2, 0, 0, 1}) {
    CHECK_FALSE(reassembler.add(pieces[index]));
  }
  CHECK(std::get<Checkpoint>(decodeToWorker(*reassembler.add(pieces[2]))).record ==
        checkpoint.record);
}

TEST_CASE("a worker starts with its master, to within a message's delay, whatever its clock says") {
  CHECK(rc::check([] {
    const Time masterAhead = pick(0, 1) * pick(-100'000, 100'000) * 1ms;
    const Time up = pick(0, 20) * 1ms;
    const Time down = pick(0, 20) * 1ms;
    const Start start{.wallStart = 1001s, .wallTime = 1000s, .maxClockLead = masterAhead + up};
    const Time error =
        start.wallStartHere(start.wallTime - masterAhead + down) + masterAhead - 1001s;
    RC_ASSERT(error >= -up && error <= down);
    RC_ASSERT(masterAhead != 0s || error == 0s);
  }));
}

TEST_CASE("a new master takes the latest checkpoint, and waits a while for workers that it names") {
  const auto memoryOf = [](uint64_t number) {
    const Record record{.checkpoints = number,
                        .workers = {{.container = "a"}, {.container = "b"}, {.container = "c"}}};
    return History{{number, packed(record)}};
  };
  Recovery inheritance;
  inheritance.take("a", Progress{});
  inheritance.take("a", memoryOf(9));
  inheritance.take("a", Progress{});
  CHECK_FALSE(inheritance.complete({"a", "b"}));
  inheritance.take("b", memoryOf(1));
  CHECK(inheritance.record->checkpoints == 9);
  CHECK(inheritance.progress["a"].size() == 1);
  for (int second = 0; second < 5; ++second) {
    CHECK_FALSE(inheritance.complete({"a", "b"}));
    inheritance.tick();
  }
  CHECK(inheritance.complete({"a", "b"}));
}

}  // namespace demandspike::test
