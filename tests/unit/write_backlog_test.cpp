#include "actors/codec/patch.hpp"
#include "runtime/net/sockets.hpp"
#include "tests/unit/harness.hpp"

namespace heddle::unit {

TEST_CASE("a burst past the limit drops a peer, unless that may be sent bursts") {
  constexpr uint32_t kRounds = 10;
  EventLoop loop;
  auto sockets = socketPair();
  auto sender = adoptSocket(loop, std::move(sockets.ours));
  auto receiver = adoptSocket(loop, std::move(sockets.theirs));
  const Message large = blockOf(1, std::string(limits::kCommandBytes, 'x'));
  const auto sendBurst = [&] {
    for (uint32_t round = 0; round < kRounds; ++round) {
      sender->send(large);
      sender->send(refusal(round, "small"));
    }
  };
  SUBCASE("ordinary") {
    sendBurst();
    CHECK(loop.wait(sender->serve([](const Message&) { return kj::READY_NOW; })) ==
          "it reads too slowly");
  }
  SUBCASE("with bursts") {
    sender->allowBursts();
    sendBurst();
    REQUIRE(sender->isBehind());
    auto caughtUp = sender->whenCaughtUp();
    for (uint32_t round = 0; round < kRounds; ++round) {
      CHECK(loop.wait(receiver->receive()).bytes().size() > limits::kCommandBytes);
      CHECK(loop.wait(receiver->receive())->getCall() == round);
    }
    loop.wait(std::move(caughtUp));
    CHECK_FALSE(sender->isBehind());
  }
}

}  // namespace heddle::unit
