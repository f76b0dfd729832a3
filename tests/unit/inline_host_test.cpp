#include "actors/codec/patch.hpp"
#include "runtime/host/inline_supervisor.hpp"
#include "runtime/net/sockets.hpp"
#include "tests/unit/harness.hpp"

namespace heddle::unit {
namespace {

// Passes blocks from its second peer to its first, and crashes at a refusal.
class BlockPasser final : public Actor {
public:
  using Actor::Actor;
  size_t passed = 0;

private:
  void receive(Address /*from*/, Received message) override {
    if (message.isRefused()) {
      throw Error("told to crash");
    }
    if (message.isKeepBlock()) {
      ++passed;
      context().transmit(Address::kFirstConnection, Message(message));
    }
  }
};

kj::Own<Connection> attachPeer(EventLoop& loop, InlineHost& host, wire::Role role) {
  auto sockets = socketPair();
  host.attach(adoptSocket(loop, std::move(sockets.theirs)), role);
  return adoptSocket(loop, std::move(sockets.ours));
}

}  // namespace

TEST_CASE("an inline actor that crashes loses its connections, and starts afresh") {
  EventLoop loop;
  kj::Own<Connection> peer;
  auto started = kj::newPromiseAndFulfiller<void>();
  InlineSupervisor supervisor(loop, "passer", [&](InlineHost& host) {
    host.start<BlockPasser>();
    peer = attachPeer(loop, host, wire::Role::MANAGER);
    started.fulfiller->fulfill();
  });
  Tasks running;
  running.add(supervisor.run());
  for (const bool byPeer : {true, false}) {
    started = kj::newPromiseAndFulfiller<void>();
    auto earlier = std::exchange(peer, nullptr);
    if (byPeer) {
      earlier->send(refusal(0, ""));
    } else {
      supervisor.post(refusal(0, ""));
    }
    CHECK(loop.wait(earlier->serve([](const Message&) { return kj::READY_NOW; })) ==
          "the connection closed");
    supervisor.post(refusal(0, ""));  // It is dropped.
    loop.wait(std::move(started.promise));
  }
}

TEST_CASE("an inline actor reads from the manager no faster than the keeper reads from it") {
  constexpr size_t kBlocks = (limits::kBacklogBytes / limits::kCommandBytes) + 4;
  EventLoop loop;
  InlineHost host(loop, "passer");
  const auto& passer = host.start<BlockPasser>();
  auto keeper = attachPeer(loop, host, wire::Role::KEEPER);
  auto manager = attachPeer(loop, host, wire::Role::MANAGER);
  manager->allowBursts();
  const Message large = blockOf(1, std::string(limits::kCommandBytes, 'x'));
  for (size_t block = 0; block < kBlocks; ++block) {
    manager->send(large);
  }
  loop.wait(manager->whenCaughtUp());
  loop.wait(loop.after(std::chrono::milliseconds(200)));  // For anything more that it would read.
  CHECK(passer.passed < kBlocks);
  for (size_t block = 0; block < kBlocks; ++block) {
    CHECK(loop.wait(keeper->receive())->isKeepBlock());
  }
}

}  // namespace heddle::unit
