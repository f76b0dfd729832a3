#include "runtime/auth/authority.hpp"
#include "runtime/auth/tls_context.hpp"
#include "runtime/auth/tls_session.hpp"
#include "runtime/net/sockets.hpp"
#include "tests/unit/harness.hpp"

namespace heddle::unit {
namespace {

using Tls = std::shared_ptr<const TlsContext>;

Tls serverOf(const Authority& authority, const std::string& ticketSecret,
             const std::string& host = kManagerHostName) {
  const auto server = authority.issueServer(std::chrono::hours(1), {host});
  return TlsContext::forServer(server.key, server.certificate, ticketSecret);
}

// Has the server echo texts of these sizes, breaks the connection, and says whether it was resumed.
bool converse(EventLoop& loop, const Tls& client, const Tls& server,
              const std::vector<size_t>& sizes = {1}) {
  auto [near, far] = socketPair();
  TlsSession session(client);
  auto plain = loop.descriptors().wrapSocketFd(std::move(near));
  auto echoing = secureStream(server, loop.descriptors().wrapSocketFd(std::move(far)))
                     .then([&](kj::Own<kj::AsyncIoStream> stream) {
                       auto echo = kj::heap<Connection>(loop, std::move(stream));
                       auto served = echo->serve([&own = *echo](const Message& message) {
                         own.send(message);
                         return kj::READY_NOW;
                       });
                       return served.ignoreResult().attach(std::move(echo));
                     })
                     .eagerlyEvaluate([](kj::Exception&&) {});
  loop.wait(session.shakeHands(*plain));
  Connection connection(loop, session.streamOver(std::move(plain)));
  for (const size_t size : sizes) {
    connection.send(Message::build([&](Draft out) { out.setRefused(std::string(size, 'x')); }));
  }
  for (const size_t size : sizes) {
    CHECK(view(loop.wait(connection.receive())->getRefused()) == std::string(size, 'x'));
  }
  return session.wasResumed();
}

TEST_CASE("a TLS session is resumed by any server that has the cluster's secret, and by no other") {
  EventLoop loop;
  const Authority authority(createKeys());
  const Tls client = TlsContext::forClient(authority.certificate());
  CHECK_FALSE(converse(loop, client, serverOf(authority, "secret")));
  CHECK(converse(loop, client, serverOf(authority, "secret")));
  CHECK(converse(loop, client, serverOf(authority, "secret")));
  CHECK_FALSE(converse(loop, client, serverOf(authority, "another")));
  for (const Tls& impostor :
       {serverOf(Authority(createKeys()), "third"), serverOf(authority, "third", "localhost")}) {
    CHECK_THROWS_WITH(converse(loop, client, impostor), doctest::Contains("not trusted"));
  }
}

TEST_CASE("frames of any size cross TLS whole and in order") {
  EventLoop loop;
  const Authority authority(createKeys());
  const Tls client = TlsContext::forClient(authority.certificate());
  const Tls server = serverOf(authority, "secret");
  converse(loop, client, server, {3'000'000, 0, 16'384, 70'000});
  CHECK(rc::check([&] {
    std::vector<size_t> sizes(pick(1, 8));
    std::ranges::generate(sizes, [] { return pick(0, int64_t{1} << pick(4, 17)); });
    converse(loop, client, server, sizes);
  }));
}

}  // namespace
}  // namespace heddle::unit
