#include "runtime/auth/gate.hpp"

#include <algorithm>

#include <unistd.h>

#include "actors/model/error.hpp"
#include "actors/model/signing.hpp"
#include "runtime/auth/accounts.hpp"
#include "runtime/net/logging.hpp"
#include "runtime/net/sockets.hpp"

namespace heddle {
namespace {

constexpr std::chrono::seconds kHandshakeTime{10};
constexpr size_t kHelloBytes = 4 * limits::kKib;

kj::Own<kj::TlsContext> serverContext(wire::Keys::Reader keys) {
  const kj::TlsKeypair pair{kj::TlsPrivateKey(keys.getServerKey()),
                            kj::TlsCertificate(keys.getServerCertificate())};
  kj::TlsContext::Options options;
  options.useSystemTrustStore = false;
  options.defaultKeypair = pair;
  return kj::heap<kj::TlsContext>(options);
}

}  // namespace

Gate::Gate(EventLoop& loop, Owned<wire::Keys> keys, const std::vector<std::string>& admins,
           Admit admit)
    : loop_(loop),
      keys_(std::move(keys)),
      admins_(admins),
      admit_(std::move(admit)),
      tls_(serverContext(*keys_)) {}

void Gate::serveLocal(kj::Own<kj::ConnectionReceiver> listener) {
  tasks_.add(acceptAll(loop_, std::move(listener), [this](kj::AuthenticatedStream peer) {
    const auto credentials =
        dynamic_cast<kj::LocalPeerIdentity&>(*peer.peerIdentity).getCredentials();
    KJ_IF_MAYBE (uid, credentials.uid) {
      greet(std::move(peer.stream), *uid, fmt::format("local user {}", *uid));
    }
  }));
}

void Gate::serveTls(kj::Own<kj::ConnectionReceiver> listener) {
  tasks_.add(acceptAll(loop_, std::move(listener), [this](kj::AuthenticatedStream peer) {
    greet(loop_.within(kHandshakeTime, tls_->wrapServer(std::move(peer.stream))), std::nullopt,
          peer.peerIdentity->toString().cStr());
  }));
}

void Gate::greet(kj::Promise<kj::Own<kj::AsyncIoStream>> stream, std::optional<uid_t> localUser,
                 const std::string& origin) {
  tasks_.add(stream.then(
      [this, localUser, origin](kj::Own<kj::AsyncIoStream> ready) {
        return challenge(kj::heap<Connection>(loop_, std::move(ready)), localUser, origin);
      },
      [origin](kj::Exception&& exception) -> kj::Promise<void> {
        log(Level::kWarning, "gate",
            fmt::format("no TLS with {}: {}", origin, describe(exception)));
        return kj::READY_NOW;
      }));
}

kj::Promise<void> Gate::challenge(kj::Own<Connection> connection, std::optional<uid_t> localUser,
                                  const std::string& origin) {
  struct Verdict {
    Owned<wire::Identity> who;
    bool bulk = false;
    std::string problem{};
  };
  auto verdict = loop_.within(kHandshakeTime, connection->receive(kHelloBytes))
                     .then([this, localUser](const Message& hello) {
                       return Verdict{identify(*hello, localUser), hello->getHello().getBulk()};
                     })
                     .catch_([](kj::Exception&& exception) {
                       return Verdict{{}, false, describe(exception)};
                     });
  return verdict.then(
      [this, origin, connection = std::move(connection)](const Verdict& result) mutable {
        if (result.who) {
          connection->send(Message::build([](Draft out) { out.setDone(); }));
          return admit_(std::move(connection), result.who, result.bulk);
        }
        log(Level::kWarning, "gate", fmt::format("refused {}: {}", origin, result.problem));
        connection->send(refusal(0, result.problem));
        auto leaving = connection->linger();
        return leaving.attach(std::move(connection));
      });
}

Owned<wire::Identity> Gate::identify(Received hello, std::optional<uid_t> localUser) const {
  if (!hello.isHello()) {
    throw Error("a connection must begin with hello");
  }
  if (const uint32_t version = hello.getHello().getVersion(); version != wire::PROTOCOL_VERSION) {
    throw Error("the peer speaks protocol {} and the manager speaks {}; upgrade the older one",
                version, wire::PROTOCOL_VERSION);
  }
  if (localUser && !hello.getHello().hasToken()) {
    const Account account = accountOf(*localUser);
    const auto groups = account.groupNames();
    const bool named = std::ranges::any_of(admins_, [&](const std::string& admin) {
      return admin == account.name ||
             (admin.starts_with('@') && std::ranges::count(groups, admin.substr(1)) > 0);
    });
    return identity(wire::Role::USER, account.name).with([&](auto out) {
      out.setAdmin(named || *localUser == 0 || *localUser == geteuid());
      copyInto(out.initGroups(groups.size()), groups);
    });
  }
  if (!verifyToken(view(keys_->getSigningKey()), hello.getHello().getToken())) {
    throw Error("the token is missing, or is not this cluster's");
  }
  return Owned<wire::Identity>(hello.getHello().getToken().getIdentity());
}

}  // namespace heddle
