#include "runtime/auth/dial.hpp"

#include <cstdlib>
#include <ctime>
#include <fstream>
#include <set>

#include <sys/stat.h>
#include <unistd.h>

#include <absl/strings/str_split.h>
#include <kj/encoding.h>

#include "actors/codec/decode.hpp"
#include "actors/codec/signing.hpp"
#include "actors/model/error.hpp"
#include "actors/model/text.hpp"
#include "runtime/auth/authority.hpp"
#include "runtime/auth/tls_context.hpp"
#include "runtime/auth/tls_session.hpp"
#include "runtime/net/sockets.hpp"
#include "runtime/net/successor_search.hpp"

namespace heddle {
namespace {

constexpr std::chrono::seconds kDialTime{10};

constexpr std::chrono::milliseconds kRedialPause{200};

kj::Promise<LeaderConnection> sayHello(EventLoop& loop, kj::Own<Connection> connection,
                                       const Credential& credential, ConnectionKind kind,
                                       const Proxied& proxied, const Leader& former) {
  connection->send(Message::build([&](Draft out) {
    out.setCall(former.term);
    auto hello = out.initHello();
    hello.setVersion(wire::PROTOCOL_VERSION);
    hello.setBulk(kind == ConnectionKind::kBulk);
    hello.setAgent(kind == ConnectionKind::kAgent);
    hello.setActsFor(proxied.account);
    if (!proxied.proxyFor.empty()) {
      hello.setProxyFor(proxied.proxyFor);
    }
    if (credential) {
      hello.setToken(credential->getToken());
    }
    if (!proxied.origin.empty()) {
      hello.setOnBehalfOf(proxied.origin);
    }
  }));
  auto answer = connection->receive();
  return answer.then([&loop, kind, former, local = !credential->hasAddress(),
                      proxyFor = proxied.proxyFor, connection = std::move(connection)](
                         const Message& reply) mutable -> kj::Promise<LeaderConnection> {
    if (reply->isRefused()) {
      return failure("the manager refused the connection: " + str(reply->getRefused()),
                     errorIn(*reply).code());
    }
    if (local && reply->isCredential()) {  // A standby vouches for us to the leader.
      return dialLeader(loop, Credential(reply->getCredential()), kind, proxyFor, former);
    }
    if (!proxyFor.empty() && !reply->isProxyAccepted()) {
      return failure("the manager is too old to let one user act as another; upgrade it");
    }
    return LeaderConnection{std::move(connection), {.term = reply->getCall()}};
  });
}

// Making one costs more than a handshake, and it holds the session to resume, so the last is kept.
std::shared_ptr<TlsContext> clientContext(const Credential& credential) {
  thread_local std::string trusted;
  thread_local std::shared_ptr<TlsContext> context;
  if (!context || trusted != view(credential->getAuthority())) {
    context = TlsContext::forClient(view(credential->getAuthority()));
    trusted = view(credential->getAuthority());
  }
  return context;
}

// Tries every manager at once, so that one which hangs delays nobody. Only the leader answers.
class Race {
public:
  Race(EventLoop& loop, Credential credential, ConnectionKind kind, std::string proxyFor,
       Leader former)
      : loop_(loop),
        credential_(std::move(credential)),
        kind_(kind),
        proxyFor_(std::move(proxyFor)),
        former_(std::move(former)),
        addresses_(absl::StrSplit(str(credential_->getAddress()), ',')) {
    if (former_.term != 0) {
      std::erase(addresses_, former_.address);
    }
  }

  kj::Promise<LeaderConnection> run() {
    kj::Promise<LeaderConnection> first = kj::NEVER_DONE;
    for (const std::string& address : addresses_) {
      first = first.exclusiveJoin(keepTrying(address));
    }
    return first;
  }

private:
  kj::Promise<LeaderConnection> keepTrying(const std::string& address) {
    return secure(address).then(
        [this, &address](kj::Own<kj::AsyncIoStream> stream) {
          failing_.erase(address);
          return sayHello(loop_, kj::heap<Connection>(loop_, std::move(stream)), credential_, kind_,
                          {{}, "", "", proxyFor_}, former_)
              .then([&address](LeaderConnection made) {
                made.leader.address = address;
                return made;
              })
              .catch_([this, &address](kj::Exception&& why) -> kj::Promise<LeaderConnection> {
                return why.getType() == kj::Exception::Type::FAILED ? std::move(why)
                                                                    : retry(address, describe(why));
              });
        },
        [this, &address](kj::Exception&& why) { return retry(address, describe(why)); });
  }

  kj::Promise<LeaderConnection> retry(const std::string& address, const std::string& problem) {
    failing_.insert(address);
    if (failing_.size() >= std::set(addresses_.begin(), addresses_.end()).size()) {
      const bool untrusted = problem.find("not trusted") != std::string::npos;
      return unreachable(
          untrusted
              ? fmt::format(
                    "what answers at {} is not this cluster's manager, or a clock is wrong: {}",
                    address, problem)
              : fmt::format("no manager answers at {}: {}", view(credential_->getAddress()),
                            problem));
    }
    return loop_.after(kRedialPause).then([this, &address] { return keepTrying(address); });
  }

  kj::Promise<kj::Own<kj::AsyncIoStream>> secure(const std::string& address) {
    return connectToAddress(loop_, address).then([this](kj::Own<kj::AsyncIoStream> plain) {
      return secureStream(clientContext(credential_), std::move(plain));
    });
  }

  EventLoop& loop_;
  Credential credential_;
  ConnectionKind kind_;
  std::string proxyFor_;
  Leader former_;
  std::vector<std::string> addresses_;
  std::set<std::string> failing_;
};

// Then `heddle up` is no remedy.
bool isAnotherUsers(const Home& home) {
  struct stat folder{};
  return stat(home.socket().parent_path().c_str(), &folder) == 0 && folder.st_uid != geteuid();
}

// A deposed leader starts its program afresh. That drops the connections which were just being
// made, and for a moment nothing listens.
bool isRestarting(const Home& home) {
  struct stat mark{};
  return stat(home.deposedMark().c_str(), &mark) == 0 &&
         std::abs(time(nullptr) - mark.st_mtime) < kDialTime.count() &&
         access(home.waitingNote().c_str(), F_OK) != 0;
}

kj::Exception whyNothingListens(const Home& home) {
  if (std::string why; std::getline(std::ifstream(home.waitingNote()), why)) {
    return unreachable(fmt::format("the manager in {} cannot serve: {}", home.root.string(), why));
  }
  const std::string message =
      isAnotherUsers(home) ? fmt::format(
                                 "the manager in {} is not running; try again later, or ask the "
                                 "cluster's admin to start it",
                                 home.root.string())
                           : fmt::format("no cluster is running in {}; start one with 'heddle up'",
                                         home.root.string());
  return access(home.stoppedMark().c_str(), F_OK) == 0 ? failure(message) : unreachable(message);
}

kj::Promise<LeaderConnection> dialLocalOnce(EventLoop& loop, const Home& home, ConnectionKind kind,
                                            const Proxied& proxied, const Leader& former) {
  auto connection = connectToPath(loop, home.socket());
  if (connection.get() != nullptr) {
    return sayHello(loop, std::move(connection), proxied.credential, kind, proxied, former)
        // A little longer, so that a dial which a standby passed on gives its own reason.
        .exclusiveJoin(loop.after(kDialTime + 2 * kRedialPause)
                           .then([home]() -> kj::Promise<LeaderConnection> {
                             return unreachable(fmt::format(
                                 "the manager in {} is not answering; {}", home.root.string(),
                                 isAnotherUsers(home)
                                     ? "try again later, or tell the cluster's admin"
                                     : "if it is stuck, kill it and run 'heddle up'"));
                           }));
  }
  if (errno == EACCES) {
    return failure(fmt::format("you may not open {}; ask its owner for access to that folder",
                               home.socket().string()));
  }
  return whyNothingListens(home);
}

kj::Promise<LeaderConnection> dialLocalLeader(EventLoop& loop, const Home& home,
                                              ConnectionKind kind, const Proxied& proxied,
                                              const Leader& former) {
  return dialLocalOnce(loop, home, kind, proxied, former)
      .catch_([=, &loop](kj::Exception&& why) -> kj::Promise<LeaderConnection> {
        if (why.getType() == kj::Exception::Type::FAILED || !isRestarting(home)) {
          return std::move(why);
        }
        return loop.after(kRedialPause).then([=, &loop] {
          return dialLocalLeader(loop, home, kind, proxied, former);
        });
      });
}

using DialLeader = std::function<kj::Promise<LeaderConnection>(const Leader& former)>;

// The search takes the same way as the first dial, and so gets a fresh credential.
kj::Promise<kj::Own<Connection>> withSearch(EventLoop& loop, const DialLeader& dial,
                                            const Leader& former = {}) {
  return dial(former).then([&loop, dial](LeaderConnection made) {
    if (made.leader.term != 0 && !made.leader.address.empty()) {
      made.connection->search = std::make_shared<SuccessorSearch>(
          loop, [&loop, dial, present = made.leader] { return withSearch(loop, dial, present); });
    }
    return std::move(made.connection);
  });
}

}  // namespace

kj::Promise<LeaderConnection> dialLeader(EventLoop& loop, const Credential& credential,
                                         ConnectionKind kind, const std::string& proxyFor,
                                         const Leader& former) {
  auto race = kj::heap<Race>(loop, credential, kind, proxyFor, former);
  auto connected = race->run().exclusiveJoin(
      loop.after(kDialTime).then([credential]() -> kj::Promise<LeaderConnection> {
        return unreachable(fmt::format("no manager is in charge at {}; see their logs",
                                       view(credential->getAddress())));
      }));
  return connected.attach(std::move(race));
}

kj::Promise<kj::Own<Connection>> dialLocal(EventLoop& loop, const Home& home, ConnectionKind kind,
                                           const Proxied& proxied) {
  return withSearch(loop, [=, &loop](const Leader& former) {
    return dialLocalLeader(loop, home, kind, proxied, former);
  });
}

kj::Promise<kj::Own<Connection>> dialRemote(EventLoop& loop, const Credential& credential,
                                            ConnectionKind kind, const std::string& proxyFor) {
  return dialRemote(loop, [credential] { return credential; }, kind, proxyFor);
}

kj::Promise<kj::Own<Connection>> dialRemote(EventLoop& loop,
                                            const std::function<Credential()>& current,
                                            ConnectionKind kind, const std::string& proxyFor) {
  return withSearch(loop, [=, &loop](const Leader& former) {
    return dialLeader(loop, current(), kind, proxyFor, former);
  });
}

kj::Promise<kj::Own<Connection>> dialAsUser(EventLoop& loop, const Home& home, ConnectionKind kind,
                                            const std::string& proxyFor) {
  if (!home.usesLogin()) {
    return dialLocal(loop, home, kind, {{}, "", "", proxyFor});
  }
  return dialRemote(loop, [file = home.login()] { return readCredential(file); }, kind, proxyFor);
}

Credential readCredential(const Path& file) {
  const std::string bytes = readFile(file, limits::kMib);
  try {
    return decode<wire::Credential>(bytes);
  } catch (const Error&) {
    throw Error("{} is damaged; delete it, and start the node, join or log in again",
                file.string());
  }
}

Credential parseCredential(std::string_view text) {
  const auto bytes = kj::decodeBase64(kj::arrayPtr(text.data(), text.size()));
  return text.empty() ? Credential() : decode<wire::Credential>(view(capnp::Data::Reader(bytes)));
}

Credential containerCredential(wire::Role role) {
  Credential credential = parseCredential(environmentValue(kCredentialVariable));
  if (credential->getToken().getIdentity().getRole() != role) {
    throw Error(
        "this must run as a {} in a Heddle container; start the application with 'heddle submit'",
        nameOf(role));
  }
  return credential;
}

}  // namespace heddle
