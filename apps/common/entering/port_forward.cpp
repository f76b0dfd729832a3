#include "apps/common/entering/port_forward.hpp"

#include <csignal>
#include <list>

#include <unistd.h>

#include <fmt/format.h>

#include "actors/model/channel_limits.hpp"
#include "actors/model/text.hpp"
#include "apps/common/entering/entrance.hpp"
#include "apps/common/entering/tunnel.hpp"
#include "runtime/net/socket_owner.hpp"
#include "runtime/os/accounts.hpp"

namespace heddle {
namespace {

constexpr size_t kMostTunnels = limits::kChannelsPerContainer;
constexpr std::chrono::milliseconds kLookInterval{100};
constexpr std::chrono::seconds kLastWordsTime{2};

// Makes a tunnel for each connection of the caller's own.
class Forwarder {
public:
  Forwarder(WireClient& client, InteractiveTerminal& terminal, Report run, uint16_t port)
      : client_(client), terminal_(terminal), run_(std::move(run)), port_(port) {}

  void accept(kj::Own<kj::AsyncIoStream> stream) {
    const auto owner = ownerOfPeer(*stream);
    if (!owner) {
      return;  // It has been closed already.
    }
    if (*owner != geteuid() && *owner != 0) {
      complain(fmt::format("refused a connection from user {}; only your own programs may use this",
                           accountOf(*owner).name));
    } else if (tunnels_.size() >= kMostTunnels) {
      complain(fmt::format("refused a connection, as {} are open; close some", kMostTunnels));
    } else {
      serve(std::move(stream));
    }
  }

  // Gives the tunnels a moment to deliver what they hold.
  kj::Promise<void> untilIdle() {
    if (tunnels_.empty()) {
      return kj::READY_NOW;
    }
    return client_.loop().after(kLookInterval).then([this] { return untilIdle(); });
  }

  kj::Promise<void> closeAll() {
    serving_ = nullptr;
    auto closed = KJ_MAP(tunnel, tunnels_) {
      return tunnel.close();
    };
    return kj::joinPromises(std::move(closed));
  }

private:
  void serve(kj::Own<kj::AsyncIoStream> stream) {
    const auto tunnel =
        tunnels_.emplace(tunnels_.end(), client_.loop(), stepsThrough(client_, client_.bulk()),
                         run_->getContainer(), std::move(stream));
    serving_->add(tunnel->run(port_, [this] { complaint_.clear(); })
                      .catch_([this](kj::Exception&& why) { complain(describe(why)); })
                      .then([tunnel] { return tunnel->close(); })
                      .then([this, tunnel] { tunnels_.erase(tunnel); }));
  }

  // A browser tries again and again, and once is enough to say so.
  void complain(const std::string& problem) {
    if (std::exchange(complaint_, problem) != problem) {
      terminal_.notice(problem);
    }
  }

  WireClient& client_;
  InteractiveTerminal& terminal_;
  Report run_;
  uint16_t port_;
  std::string complaint_;
  std::list<Tunnel> tunnels_;
  std::unique_ptr<Tasks> serving_ = std::make_unique<Tasks>();
};

// A container is given its named ports only as it starts, which may be after a long pull.
Report withItsPorts(WireClient& client, Report run) {
  const ContainerId id = ContainerId::of(*run);
  const bool asksForPorts = (run->getTask() >= 0 || run->getContainer().getHoldsMaster()) &&
                            client.spec(id.app)->getCommand().getPorts().size() > 0;
  while (asksForPorts && run->getPorts().size() == 0) {
    client.loop().wait(client.loop().after(kLookInterval));
    const Report live = client.loop().wait(whileLive(client, id));
    if (!live) {
      throw Error(endText(client, run));
    }
    run = live;
  }
  return run;
}

bool runsHere(WireClient& client, const Report& run) {
  const auto node = nodeNamed(client, str(run->getContainer().getNode()));
  const std::string host = str(node->getSpec().getHost());
  std::array<char, 256> here{};
  gethostname(here.data(), here.size() - 1);
  const auto shortName = [](std::string_view name) { return name.substr(0, name.find('.')); };
  return isLoopback(host + ":0") || shortName(host) == shortName(here.data());
}

std::pair<Fd, uint16_t> listenLocally(WireClient& client, const Report& run, uint16_t port,
                                      std::optional<uint16_t> wanted) {
  // On the container's own machine, the same number would take the port from the container.
  const uint16_t first = wanted ? *wanted : (runsHere(client, run) ? 0 : port);
  try {
    return listenOnAddress(fmt::format("127.0.0.1:{}", first));
  } catch (const Error& error) {
    if (wanted) {
      throw Error("{}; choose another local port, or 0 for any that is free", error.what());
    }
    return listenOnAddress("127.0.0.1:0");
  }
}

kj::Promise<void> untilEnded(WireClient& client, const ContainerId& id, uint64_t seenVersion) {
  return client.watch(id.app, seenVersion).then([&client, id](const AppReport& app) {
    return whileLive(client, id).then([&client, id, app](const Report& live) -> kj::Promise<void> {
      if (!live) {
        return kj::READY_NOW;
      }
      return client.loop().after(kLookInterval).then([&client, id, app] {
        return untilEnded(client, id, app->getVersion());
      });
    });
  });
}

kj::Promise<int> nextStopSignal(EventLoop& loop) {
  const auto awaiting = [&loop](int number) {
    EventLoop::captureSignal(number);
    return loop.onSignal(number).then([number] { return number; });
  };
  return awaiting(SIGINT).exclusiveJoin(awaiting(SIGTERM));
}

}  // namespace

int forwardPort(InteractiveTerminal& terminal, const ForwardRequest& request) {
  raiseDescriptorLimit();
  WireClient client;
  EventLoop& loop = client.loop();
  const Report run =
      withItsPorts(client, findContainerToEnter(client, request.app, request.choice));
  requireRightToEnter(client, view(run->getContainer().getUser()));
  const uint16_t port = portOf(*run, request.port);
  auto [listener, localPort] = listenLocally(client, run, port, request.localPort);
  client.control().onOutage = [&terminal] {
    terminal.notice("the manager is away; connections wait for it to return");
  };
  auto stopped = nextStopSignal(loop);
  terminal.notice(
      fmt::format("forwarding to port {} of {}; Ctrl-C stops", port, containerText(run)));
  terminal.print(fmt::format("127.0.0.1:{}\n", localPort));

  Forwarder forwarder(client, terminal, run, port);
  auto accepting = acceptAll(
      loop, loop.descriptors().wrapListenSocketFd(std::move(listener)),
      [&forwarder](kj::AuthenticatedStream peer) { forwarder.accept(std::move(peer.stream)); });
  const int signal = loop.wait(untilEnded(client, ContainerId::of(*run), 0)
                                   .exclusiveJoin(std::move(accepting))
                                   .then([] { return 0; })
                                   .exclusiveJoin(std::move(stopped)));
  if (signal == 0) {
    loop.wait(forwarder.untilIdle().exclusiveJoin(loop.after(kLastWordsTime)));
    terminal.notice(endText(client, run));
  }
  loop.wait(forwarder.closeAll());
  return signal == 0 ? 0 : kSignalStatusBase + signal;
}

}  // namespace heddle
