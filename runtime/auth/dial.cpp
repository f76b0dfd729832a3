#include "runtime/auth/dial.hpp"

#include <unistd.h>

#include <kj/compat/tls.h>
#include <kj/encoding.h>

#include "actors/model/decode.hpp"
#include "actors/model/error.hpp"
#include "actors/model/signing.hpp"
#include "actors/model/text.hpp"
#include "runtime/auth/authority.hpp"
#include "runtime/net/sockets.hpp"

namespace heddle {
namespace {

constexpr std::chrono::seconds kDialTime{10};

kj::Promise<kj::Own<Connection>> sayHello(kj::Own<Connection> connection,
                                          const Credential& credential, Lane lane) {
  connection->send(Message::build([&](Draft out) {
    auto hello = out.initHello();
    hello.setVersion(wire::PROTOCOL_VERSION);
    hello.setBulk(lane == Lane::kBulk);
    if (credential) {
      hello.setToken(credential->getToken());
    }
  }));
  auto answer = connection->receive();
  return answer.then([connection = std::move(connection)](
                         const Message& reply) mutable -> kj::Promise<kj::Own<Connection>> {
    if (reply->isRefused()) {
      return failure("the manager refused the connection: " + str(reply->getRefused()));
    }
    return std::move(connection);
  });
}

kj::Own<kj::TlsContext> clientContext(const Credential& credential) {
  const kj::TlsCertificate authority(credential->getAuthority());
  kj::TlsContext::Options options;
  options.useSystemTrustStore = false;
  options.trustedCertificates = kj::arrayPtr(&authority, 1);
  return kj::heap<kj::TlsContext>(options);
}

}  // namespace

kj::Promise<kj::Own<Connection>> dialLocal(EventLoop& loop, const Home& home, Lane lane) {
  auto connection = connectToPath(loop, home.socket());
  if (connection.get() != nullptr) {
    return sayHello(std::move(connection), {}, lane)
        .exclusiveJoin(loop.after(kDialTime).then([home]() -> kj::Promise<kj::Own<Connection>> {
          return unreachable(fmt::format(
              "the manager in {} is not answering; if it is stuck, kill it and run 'heddle up'",
              home.root.string()));
        }));
  }
  if (errno == EACCES) {
    return failure(fmt::format("you may not open {}; ask its owner for access to that folder",
                               home.socket().string()));
  }
  const std::string message =
      fmt::format("no cluster is running in {}; start one with 'heddle up'", home.root.string());
  return access(home.stoppedMark().c_str(), F_OK) == 0 ? failure(message) : unreachable(message);
}

kj::Promise<kj::Own<Connection>> dialRemote(EventLoop& loop, const Credential& credential,
                                            Lane lane) {
  auto connected =
      loop.network()
          .parseAddress(credential->getAddress())
          .then([](kj::Own<kj::NetworkAddress> address) {
            auto connecting = address->connect();
            return connecting.attach(std::move(address));
          })
          .then([credential](kj::Own<kj::AsyncIoStream> plain) {
            auto tls = clientContext(credential);
            auto secured = tls->wrapClient(std::move(plain), kManagerHostName);
            return secured.then([tls = std::move(tls)](kj::Own<kj::AsyncIoStream> stream) mutable {
              return stream.attach(std::move(tls));
            });
          })
          .then([&loop, credential, lane](kj::Own<kj::AsyncIoStream> stream) {
            return sayHello(kj::heap<Connection>(loop, std::move(stream)), credential, lane);
          });
  return loop.within(kDialTime, std::move(connected));
}

Credential readCredential(const Path& file) {
  const std::string bytes = readFile(file, limits::kMib);
  try {
    return decode<wire::Credential>(bytes);
  } catch (const Error&) {
    throw Error("{} is damaged; delete it and start the node again", file.string());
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
