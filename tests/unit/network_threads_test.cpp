// A supervisor whose connections are on several threads.
#include <atomic>
#include <deque>

#include "runtime/host/supervisor.hpp"
#include "runtime/net/sockets.hpp"
#include "tests/unit/harness.hpp"

namespace heddle::unit {
namespace {

// Sends each message back. It first tells its process of a `reload`, and crashes at a `kill`. It
// passes a `launch` on to the peer that connected first.
class EchoActor final : public Actor {
public:
  using Actor::Actor;

private:
  void receive(Address from, Received message) override {
    if (message.isOpened()) {
      first_ = first_ == Address::kNobody ? from : first_;
    } else if (message.isKill()) {
      throw Error("it was told to crash");
    } else if (!message.isClosed()) {
      if (message.isReload()) {
        context().transmit(Address::kProcesses, Message(message));
      }
      context().transmit(message.isLaunch() ? first_ : from, Message(message));
    }
  }

  Address first_ = Address::kNobody;
};

struct ThreadedEcho {
  static constexpr size_t kLoops = 4;

  ThreadedEcho() {
    SupervisorExtras extras{.mayTransmit = [this] { return leads.load(); }};
    while (threads.size() + 1 < kLoops) {
      extras.networkThreads.push_back(threads.emplace_back("network", tasks).port());
    }
    const auto create = [](Context& context) { return std::make_unique<EchoActor>(context); };
    supervisor.emplace(
        loop, 2, Supervisor::OnCrash::kRestart,
        [create] { return std::vector<Member>{{Address::kMain, "echo", create}}; }, extras);
  }

  // Returns once the actor knows of it.
  kj::Own<Connection> connect(size_t onLoop, wire::Role role = wire::Role::USER) {
    auto [ours, theirs] = socketPair();
    const auto open = [socket = std::make_shared<Fd>(std::move(theirs))](EventLoop& there) {
      return adoptSocket(there, std::move(*socket));
    };
    served.add(supervisor->attachOn(onLoop, open, identity(role)));
    auto connection = adoptSocket(loop, std::move(ours));
    connection->send(numbered(0));
    loop.wait(connection->receive());
    return connection;
  }

  static Message numbered(uint32_t number, bool reloads = false) {
    return Message::build([&](Draft out) {
      out.setCall(number);
      if (reloads) {
        out.initReload();
      } else {
        out.setHeartbeat();
      }
    });
  }

  EventLoop loop;
  TaskLoop tasks{loop};
  std::atomic<bool> leads = true;
  std::optional<Supervisor> supervisor;
  std::deque<LoopThread> threads;
  Tasks served;
};

TEST_CASE("on any thread a peer hears all in order, and only after the process has") {
  ThreadedEcho echo;
  std::set<uint32_t> told;
  echo.supervisor->onLocalMessage = [&](const Message& news) { told.insert(news->getCall()); };
  std::vector<kj::Own<Connection>> peers(2 * ThreadedEcho::kLoops);
  for (size_t index = 0; index < peers.size(); ++index) {
    peers[index] = echo.connect(index % ThreadedEcho::kLoops);
  }
  uint32_t last = 0;
  CHECK(rc::check([&] {
    std::vector<std::pair<Connection*, Message>> sent;
    for (int64_t left = pick(1, 100); left > 0; --left) {
      const auto& [peer, message] =
          sent.emplace_back(peers.at(pick(0, std::ssize(peers) - 1)).get(),
                            ThreadedEcho::numbered(++last, pick(0, 9) == 0));
      peer->send(message);
    }
    for (const auto& [peer, message] : sent) {
      RC_ASSERT(echo.loop.wait(peer->receive())->getCall() == message->getCall());
      RC_ASSERT(told.contains(message->getCall()) == message->isReload());
    }
  }));
}

TEST_CASE("a crash closes the connections of every thread, and so does the end of the term") {
  ThreadedEcho echo;
  for (const bool crashes : {true, false}) {
    std::vector<kj::Own<Connection>> peers(ThreadedEcho::kLoops);
    for (size_t index = 0; index < peers.size(); ++index) {
      peers[index] = echo.connect(index);
    }
    echo.leads = crashes;
    for (auto& peer : peers) {
      if (!crashes) {
        peer->send(ThreadedEcho::numbered(1));
      } else if (&peer == &peers.front()) {
        peer->send(Message::build([](Draft out) { out.initKill(); }));
      }
      CHECK_THROWS_WITH(echo.loop.wait(peer->receive()), "the connection closed");
    }
  }
}

TEST_CASE("launches are read no faster than a node on another thread takes them") {
  ThreadedEcho echo;
  auto node = echo.connect(1, wire::Role::NODE);
  auto master = echo.connect(2, wire::Role::MASTER);
  const Message launch = Message::build([](Draft out) {
    out.initLaunch().initCommand().initArguments(1).set(0, std::string(limits::kMib, 'x'));
  });
  // Each launch is followed by a message whose echo shows that it was read.
  size_t sent = 0;
  kj::Promise<Message> answer = Message();
  const auto isAnswered = [&] {
    auto both = answer.fork();
    answer = both.addBranch();
    const auto patience =
        std::chrono::milliseconds(sent * limits::kMib >= limits::kBacklogBytes ? 200 : 60'000);
    return echo.loop.wait(both.addBranch()
                              .then([](const Message&) { return true; })
                              .exclusiveJoin(echo.loop.after(patience).then([] { return false; })));
  };
  for (; isAnswered(); ++sent) {
    REQUIRE(sent * limits::kMib < limits::kBacklogBytes + (8 * limits::kMib));
    master->send(launch);
    master->send(ThreadedEcho::numbered(1));
    answer = master->receive();
  }
  for (; sent > 0; --sent) {
    REQUIRE(echo.loop.wait(node->receive())->isLaunch());
  }
  CHECK(echo.loop.wait(std::move(answer))->getCall() == 1);
}

}  // namespace
}  // namespace heddle::unit
