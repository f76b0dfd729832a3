#include "runtime/net/sockets.hpp"

#include <algorithm>
#include <optional>
#include <random>

#include <netdb.h>
#include <netinet/tcp.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include <fmt/core.h>

#include "actors/model/text.hpp"
#include "runtime/config/home.hpp"
#include "runtime/net/successor_search.hpp"
#include "runtime/os/logging.hpp"

namespace heddle {
namespace {

// A socket address holds 107 bytes, so it names the folder by descriptor.
class PathAddress {
public:
  explicit PathAddress(const Path& path)
      : folder_(open(path.parent_path().c_str(), O_PATH | O_CLOEXEC)) {
    address_.sun_family = AF_UNIX;
    fmt::format_to_n(&address_.sun_path[0], sizeof(address_.sun_path) - 1, "/proc/self/fd/{}/{}",
                     folder_.get(), path.filename().string());
  }

  int apply(int (*call)(int, const sockaddr*, socklen_t), int socket) const {
    return folder_.get() < 0
               ? -1
               : call(socket, reinterpret_cast<const sockaddr*>(&address_), sizeof(address_));
  }

private:
  Fd folder_;
  sockaddr_un address_{};
};

Fd unixSocket() {
  return Fd(
      check(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0), "create a socket"));
}

struct Dialler {
  EventLoop& loop;
  std::string peer;
  Dial dial;
  std::function<kj::Promise<void>(kj::Own<Connection>)> use;
  Backoff backoff{};
  std::string lastProblem{};
  kj::Own<Tasks> inUse = kj::heap<Tasks>();

  // Uses a connection, and then each successor's. The user hangs up on the one that is replaced.
  kj::Promise<void> follow(kj::Own<Connection> connection) {
    using Next = std::optional<kj::Own<Connection>>;  // A promise cannot hold a null Own.
    auto successor = SuccessorSearch::successorOf(*connection);
    auto used = use(std::move(connection)).fork();
    inUse->add(used.addBranch());
    return used.addBranch()
        .then([] { return Next(); })
        .exclusiveJoin(
            successor.then([](kj::Own<Connection> next) { return Next(std::move(next)); }))
        .then([this](Next next) -> kj::Promise<void> {
          if (!next) {
            return kj::READY_NOW;
          }
          log(Level::kInfo, "net", peer + " fell silent, and another has taken over");
          return follow(std::move(*next));
        });
  }

  kj::Promise<void> run() {
    return kj::evalLater(dial)
        .then([this](kj::Own<Connection> connection) {
          lastProblem.clear();
          return follow(std::move(connection)).then([this, opened = loop.timer().now()] {
            if (loop.timer().now() - opened > 1 * kj::SECONDS) {
              backoff = {};
            }
          });
        })
        .catch_([this](kj::Exception&& exception) {
          if (std::exchange(lastProblem, describe(exception)) != lastProblem) {
            const bool passing = exception.getType() != kj::Exception::Type::FAILED;
            log(passing ? Level::kInfo : Level::kError, "net",
                fmt::format("cannot reach {}: {}", peer, lastProblem));
          }
        })
        .then([this] { return loop.after(backoff.next()); })
        .then([this] { return run(); });
  }
};

struct Acceptor {
  EventLoop& loop;
  kj::Own<kj::ConnectionReceiver> listener;
  std::function<void(kj::AuthenticatedStream)> accepted;

  kj::Promise<void> run() {
    return kj::evalLater([this] { return listener->acceptAuthenticated(); })
        .then([this](kj::AuthenticatedStream stream) { accepted(std::move(stream)); })
        .catch_([this](kj::Exception&& exception) {
          log(Level::kWarning, "net", "cannot accept a connection: " + describe(exception));
          return loop.after(std::chrono::seconds(1));
        })
        .then([this] { return run(); });
  }
};

template <class Loop>
kj::Promise<void> runOwned(Loop state) {
  auto owned = kj::heap<Loop>(std::move(state));
  auto running = owned->run();
  return running.attach(std::move(owned));
}

}  // namespace

SocketPair socketPair() {
  std::array<int, 2> ends{};
  check(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()), "create a socket");
  return {Fd(ends[0]), Fd(ends[1])};
}

kj::Own<Connection> adoptSocket(EventLoop& loop, Fd socket) {
  return kj::heap<Connection>(loop, loop.descriptors().wrapSocketFd(std::move(socket)));
}

std::pair<Fd, uint16_t> listenOnAddress(const std::string& address) {
  const std::string action = "listen on " + address;
  const std::string host(hostOf(address));
  const addrinfo hints{.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (const int problem =
          getaddrinfo(host == "*" ? "::" : host.c_str(),
                      address.substr(address.rfind(':') + 1).c_str(), &hints, &found)) {
    throw Error("cannot {}: {}", action, gai_strerror(problem));
  }
  const auto release = kj::defer([found] { freeaddrinfo(found); });
  Fd listener(check(socket(found->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0), action));
  const int on = 1;
  setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on));
  setsockopt(listener, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on));
  check(bind(listener, found->ai_addr, found->ai_addrlen), action);
  check(listen(listener, SOMAXCONN), action);
  sockaddr_in6 bound{};  // Either family has its port in the same place.
  socklen_t size = sizeof(bound);
  check(getsockname(listener, reinterpret_cast<sockaddr*>(&bound), &size), action);
  return {std::move(listener), ntohs(bound.sin6_port)};
}

kj::Promise<kj::Own<kj::AsyncIoStream>> connectToAddress(EventLoop& loop,
                                                         const std::string& address) {
  return loop.network().parseAddress(address.c_str()).then([](kj::Own<kj::NetworkAddress> parsed) {
    auto connecting = parsed->connect();
    return connecting.attach(std::move(parsed));
  });
}

Fd listenOnPath(const Path& path, mode_t mode) {
  const std::string action = "listen on " + path.string();
  Fd socket = unixSocket();
  unlink(path.c_str());
  check(PathAddress(path).apply(bind, socket), action);
  check(chmod(path.c_str(), mode), action);
  check(listen(socket, SOMAXCONN), action);
  return socket;
}

kj::Own<kj::ConnectionReceiver> listenOnPath(EventLoop& loop, const Path& path, mode_t mode) {
  return loop.descriptors().wrapListenSocketFd(listenOnPath(path, mode));
}

Fd connectToPath(const Path& path) {
  Fd socket = unixSocket();
  return PathAddress(path).apply(connect, socket) < 0 ? Fd() : std::move(socket);
}

kj::Own<Connection> connectToPath(EventLoop& loop, const Path& path) {
  Fd socket = connectToPath(path);
  return socket.get() < 0 ? kj::Own<Connection>() : adoptSocket(loop, std::move(socket));
}

kj::Promise<void> acceptAll(EventLoop& loop, kj::Own<kj::ConnectionReceiver> listener,
                            std::function<void(kj::AuthenticatedStream)> accepted) {
  return runOwned(Acceptor{loop, std::move(listener), std::move(accepted)});
}

std::chrono::milliseconds Backoff::next() {
  constexpr double kLongestMs = 700;
  ceilingMs_ = std::min(ceilingMs_ * 1.5, kLongestMs);
  thread_local std::minstd_rand entropy(std::random_device{}());  // Opening the device is slow.
  return std::chrono::milliseconds(
      std::lround(std::uniform_real_distribution(ceilingMs_ / 2, ceilingMs_)(entropy)));
}

kj::Promise<void> keepDialling(EventLoop& loop, std::string peer, Dial dial,
                               std::function<kj::Promise<void>(kj::Own<Connection>)> use) {
  return runOwned(Dialler{loop, std::move(peer), std::move(dial), std::move(use)});
}

void announceReadiness() {
  if (const Path path = environmentValue("NOTIFY_SOCKET"); path.is_absolute()) {
    const Fd line(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0));
    std::ignore = PathAddress(path).apply(connect, line) == 0 && writeAll(line, "READY=1");
  }
}

void raiseDescriptorLimit() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

int64_t descriptorLimit() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  return static_cast<int64_t>(std::min<rlim_t>(limit.rlim_cur, INT32_MAX));
}

}  // namespace heddle
