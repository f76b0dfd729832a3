// Usage: hollow-nodes COUNT CORES [FIRST]
// Nodes that run nothing. Each is the real agent with its TLS connections, and a stand-in for its
// keeper, under which `true` and `false` exit at once and any other program runs until it is
// stopped. They are numbered from FIRST.

#include <deque>

#include <netinet/in.h>
#include <sys/socket.h>

#include "actors/model/features.hpp"
#include "actors/model/keeper_version.hpp"
#include "actors/node/agent.hpp"
#include "runtime/auth/dial.hpp"
#include "runtime/client/connection/wire_client.hpp"
#include "runtime/net/handshake_throttle.hpp"
#include "runtime/net/sockets.hpp"
#include "runtime/os/logging.hpp"
#include "tests/bench/phased_host.hpp"

namespace heddle::bench {
namespace {

constexpr int kNodesPerRack = 40;

// This one thread does the work of every node's handshakes.
Dial paced(EventLoop& loop, HandshakeThrottle& dials, const Credential& credential,
           ConnectionKind kind) {
  return [&loop, &dials, credential, kind] {
    return dials.pass().then(
        [&loop, credential, kind] { return dialRemote(loop, credential, kind); });
  };
}

class HollowNode {
public:
  HollowNode(EventLoop& loop, HandshakeThrottle& dials, const Credential& credential,
             const Owned<wire::NodeSpec>& spec, kj::Duration phase)
      : host_(loop, phase), dialRelay_(paced(loop, dials, credential, ConnectionKind::kBulk)) {
    host_.start<node::Agent>(spec, std::string(view(credential->getNodeKey())));
    host_.keepAttached(paced(loop, dials, credential, ConnectionKind::kAgent), wire::Role::MANAGER);
    host_.toNeighbour = [this](Received order) { obey(order); };
    host_.deliver(PhasedHost::kNeighbour, openedBy(*identity(wire::Role::KEEPER)));
  }

private:
  void obey(Received order) {
    if (order.isServeLogs()) {
      relay_ = dialRelay_()
                   .then([offer = Message(order)](kj::Own<Connection> line) {
                     line->send(offer);
                     auto served = line->serve([](const Message&) { return kj::READY_NOW; });
                     return served.ignoreResult().attach(std::move(line));
                   })
                   .eagerlyEvaluate(nullptr);
    } else if (order.isConfigure()) {
      answer([all = abilitiesWith(UINT16_MAX)](Draft out) {
        out.initInventory().setKeeperVersion(kKeeperVersion);
        writeAbilities(all, out.getInventory().initAbilities(all.size()));
      });
    } else if (order.isHeartbeat()) {
      answer([](Draft out) { out.setHeartbeat(); });
    } else if (order.isLaunch()) {
      const Report started = startedReport(order.getLaunch(), wallClockMs());
      if (order.getLaunch().getCommand().getArguments()[0] == "true") {
        end(started, {wire::ExitReason::EXITED, 0, ""});
      } else if (order.getLaunch().getCommand().getArguments()[0] == "false") {
        end(started, {wire::ExitReason::EXITED, 1, ""});
      } else {
        running_.emplace(ContainerId::of(*started), started);
      }
    } else if (order.isStop()) {
      if (const auto entry = running_.extract(ContainerId::from(order.getStop().getContainer()))) {
        end(entry.mapped(), Exit::imposed(order.getStop().getReason(), ""));
      }
    }
  }

  void end(const Report& started, const Exit& exit) {
    answer([&](Draft out) {
      out.setContainerEnded(*started);
      auto report = out.getContainerEnded();
      report.setFinishedAt(wallClockMs());
      report.initUsage().setPeakBytes(limits::kMib);
      exit.write(report.initExit());
    });
  }

  template <class Fill>
  void answer(const Fill& fill) {
    host_.deliver(PhasedHost::kNeighbour, Message::build(fill));
  }

  PhasedHost host_;
  Dial dialRelay_;
  kj::Promise<void> relay_ = kj::READY_NOW;
  std::map<ContainerId, Report> running_;
};

class HollowCrowd {
public:
  HollowCrowd(int count, int64_t cores, int first) : count_(count), cores_(cores), first_(first) {}

  void run() {
    constexpr int kEnrolmentsAtOnce = 64;
    auto starts = kj::heapArrayBuilder<kj::Promise<void>>(kEnrolmentsAtOnce);
    while (!starts.isFull()) {
      starts.add(startRest());
    }
    client_.loop().wait(kj::joinPromises(starts.finish()));
    client_.loop().wait(kj::Promise<void>(kj::NEVER_DONE));
  }

private:
  kj::Promise<void> startRest() {
    if (begun_ == count_) {
      return kj::READY_NOW;
    }
    const int index = begun_++;
    const auto spec = Owned<wire::NodeSpec>::build([&](auto out) {
      out.setName(fmt::format("hollow-{:05}", first_ + index));
      out.setHost(out.getName());
      out.setRack(fmt::format("rack-{}", (first_ + index) / kNodesPerRack));
      Resources{1000 * cores_, 4096 * cores_}.write(out.initCapacity());
    });
    return client_.control()
        .call(Message::build([&](Draft out) { out.setEnrolNode(spec->getName()); }))
        .then([this, spec, phase = index * kj::SECONDS / count_](const Message& reply) {
          nodes_.emplace_back(client_.loop(), dials_, Credential(reply->getCredential()), spec,
                              phase);
          return startRest();
        });
  }

  int count_;
  int64_t cores_;
  int first_;
  int begun_ = 0;
  WireClient client_;
  HandshakeThrottle dials_{client_.loop()};
  std::deque<HollowNode> nodes_;
};

}  // namespace
}  // namespace heddle::bench

// The linker sends KJ's calls here. One address has too few ports for a large crowd, and the kernel
// is slow to find the last of them, so connections come from many of loopback's addresses.
// NOLINTBEGIN(bugprone-reserved-identifier)
extern "C" int __real_connect(int socket, const sockaddr* address, socklen_t size);
extern "C" int __wrap_connect(int socket, const sockaddr* address, socklen_t size) {
  if (address->sa_family == AF_INET &&
      reinterpret_cast<const sockaddr_in*>(address)->sin_addr.s_addr == htonl(INADDR_LOOPBACK)) {
    const int on = 1;
    setsockopt(socket, IPPROTO_IP, IP_BIND_ADDRESS_NO_PORT, &on, sizeof(on));
    const sockaddr_in source{AF_INET, 0, {htonl(INADDR_LOOPBACK + (socket % 64))}};
    std::ignore = bind(socket, reinterpret_cast<const sockaddr*>(&source), sizeof(source));
  }
  return __real_connect(socket, address, size);
}
// NOLINTEND(bugprone-reserved-identifier)

int main(int argc, char** argv) {
  const std::vector<std::string> words(argv, argv + argc);
  heddle::raiseDescriptorLimit();
  heddle::startLogging("warning", "");
  const int first = words.size() > 3 ? std::stoi(words[3]) : 0;
  heddle::bench::HollowCrowd(std::stoi(words.at(1)), std::stoi(words.at(2)), first).run();
}
