#include "apps/demandspike/http/allowance.hpp"
#include "apps/demandspike/http/reply.hpp"
#include "apps/demandspike/http/requests.hpp"
#include "tests/spike/plans.hpp"

namespace demandspike::test {
namespace {

// The outcome of `bytes` in pieces of random size, and then the end of the stream.
std::string outcomeOf(std::string_view bytes, bool toHead = false) {
  Reply reply(toHead, 1000);
  try {
    for (bool whole = false; !whole;) {
      const std::string_view piece = bytes.substr(0, pick(1, 30));
      bytes.remove_prefix(piece.size());
      whole = reply.take(piece);
    }
  } catch (const Fault& fault) {
    return std::string(nameOf(fault.outcome));
  }
  return std::string(nameOf(reply.outcome())) + (reply.allowsReuse() ? " kept" : "");
}

}  // namespace

TEST_CASE("a reply has one outcome, however it is cut up") {
  CHECK(rc::check([] {
    const std::string ok = "HTTP/1.1 200 OK\r\n";
    const std::string old = "HTTP/1.0 200 OK\r\n";
    const std::string chunked = ok + "Transfer-Encoding: chunked\r\n\r\n";
    const std::vector<std::pair<std::string, std::string>> cases{
        {ok + "Content-Length: 2\r\n\r\nhi", "2xx kept"},
        {chunked + "2;x=y\r\nhi\r\n0\r\nTrailer: 1\r\n\r\n", "2xx kept"},
        {"HTTP/1.1 103 Early\r\n\r\nHTTP/1.1 503 No\r\nContent-Length: 0\r\n\r\n", "5xx kept"},
        {"HTTP/1.1 304 Same\r\nContent-Length: 9\r\n\r\n", "3xx kept"},
        {"HTTP/1.1 404 No\r\nConnection: close\r\nContent-Length: 0\r\n\r\n", "4xx"},
        {"HTTP/1.0 200 OK\r\n\r\nuntil the end", "2xx"},
        {old + "Content-Length: 0\r\n\r\n", "2xx"},
        {old + "Connection: Keep-Alive\r\nContent-Length: 0\r\n\r\n", "2xx kept"},
        {old + "Connection: keep-alive, close\r\nContent-Length: 0\r\n\r\n", "2xx"},
        {old + "Proxy-Connection: keep-alive\r\nContent-Length: 0\r\n\r\n", "2xx"},
        {old + "Connection: keep-alive\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n", "2xx"},
        {ok + "Connection: a\r\nX:\r\nconnection: CLOSE\t, b\r\nContent-Length: 0\r\n\r\n", "2xx"},
        {ok + "Connection: closer\r\nConnections: close\r\nContent-Length: 0\r\n\r\n", "2xx kept"},
        {"HTTP/1.1 100 Go\r\nConnection: close\r\n\r\n" + ok + "Content-Length: 0\r\n\r\n", "2xx"},
        {"", "closed"},
        {"HTTP/1.1 200", "closed"},
        {ok + "Content-Length: 3\r\n\r\nhi", "closed"},
        {chunked + "2\r\nhi\r\n", "closed"},
        {chunked + "zz\r\n", "garbled"},
        {ok + "Content-Length: -1\r\n\r\n", "garbled"},
        {ok + "Content-Length: 1\r\nContent-Length: 2\r\n\r\nhi", "garbled"},
        {"HTTP/1.1 999 What\r\n\r\n", "garbled"},
        {"HTTP/1.1 101 Switching\r\nConnection: upgrade\r\nUpgrade: x\r\n\r\n", "garbled"},
        {"SSH-2.0\r\n", "garbled"},
        {ok + "\r\n" + std::string(1000, 'x'), "oversized"}};
    const auto [bytes, expected] = *rc::gen::elementOf(cases);
    RC_ASSERT(outcomeOf(bytes) == expected);
    RC_ASSERT(outcomeOf(ok + "Content-Length: 9\r\n\r\n", true) == "2xx kept");
  }));
}

TEST_CASE("a damaged reply still has an outcome") {
  CHECK(rc::check([] {
    std::string bytes = "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nhi\r\n0\r\n\r\n";
    for (int64_t count = pick(1, 3); count > 0; --count) {
      bytes[pick(0, std::ssize(bytes) - 1)] = static_cast<char>(pick(0, 255));
    }
    RC_ASSERT(!outcomeOf(bytes).empty());
  }));
}

TEST_CASE("bytes after a reply end its connection") {
  Reply reply(false, 1000);
  CHECK(reply.take("HTTP/1.1 204 None\r\n\r\nHTTP/1.1 204 None\r\n\r\n"));
  CHECK_FALSE(reply.allowsReuse());
}

TEST_CASE("connections open freely only when more of them would help") {
  // How many open in a second, if each handshake takes a millisecond of work or never ends.
  const auto opened = [](std::optional<Time> replyTime, bool keptAlive, bool handshakesEnd) {
    OpeningAllowance allowance(0us);
    int count = 0;
    for (Time now{}; now < 1s; now += 1ms) {
      if (replyTime) {
        allowance.noteReply(now - *replyTime, now, keptAlive);
      }
      if (allowance.take(now)) {
        ++count;
        if (handshakesEnd) {
          allowance.noteHandshake(now, now + 1ms);
          allowance.giveBack();
        }
      }
    }
    return count;
  };
  CHECK(opened(1ms, true, true) == 334);
  CHECK(opened(200ms, true, true) == 1000);
  CHECK(opened(1ms, false, false) == 1000);
  CHECK(opened(std::nullopt, true, false) == 28);
}

TEST_CASE("requests are written as planned, in proportion to their weights") {
  Requests requests(planOf({{"rate", "1"},
                            {"target", "3 http://a:81/{{counter}}"},
                            {"target", "PUT http://b/"},
                            {"header", "user-agent: me"},
                            {"body", "n={{counter}}"}}));
  RequestBytes bytes;
  requests.write(0, 12, bytes);
  CHECK(bytes.own ==
        "POST /12 HTTP/1.1\r\nHost: a:81\r\nuser-agent: me\r\nContent-Length: 4\r\n\r\nn=12");
  std::string order;
  for (uint64_t turn = 0; turn < 8; ++turn) {
    order += std::to_string(requests.targetFor(turn));
  }
  CHECK(order == "00100010");
  CHECK_FALSE(requests.isIdempotent(0));
  CHECK(requests.isIdempotent(1));
}

}  // namespace demandspike::test
