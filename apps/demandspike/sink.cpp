#include "apps/demandspike/sink.hpp"

#include <array>

#include <kj/compat/http.h>
#include <kj/debug.h>

#include "apps/demandspike/plan/parsing.hpp"

namespace demandspike {
namespace {

// What every connection shares.
struct Sink {
  kj::HttpHeaderTable table;
  uint64_t received = 0;
  std::array<char, 16 * kKib> buffer{};  // Nothing is kept, so one serves them all.
};

class SinkConnection final : public kj::HttpService {
public:
  SinkConnection(Sink& sink, kj::AsyncIoStream& socket) : sink_(sink), socket_(socket) {}

  kj::Promise<void> request(kj::HttpMethod /*method*/, kj::StringPtr /*url*/,
                            const kj::HttpHeaders& headers, kj::AsyncInputStream& body,
                            Response& response) override {
    constexpr unsigned kOk = 200;
    ++sink_.received;
    if (listsToken(headers.get(kj::HttpHeaderId::CONNECTION).orDefault("").cStr(), "close")) {
      return discard(body).then([this] { return answerAndClose(); });
    }
    return discard(body).then(
        [this, &response] { response.send(kOk, "OK", kj::HttpHeaders(sink_.table), uint64_t{0}); });
  }

private:
  kj::Promise<void> discard(kj::AsyncInputStream& input) {
    return input.tryRead(sink_.buffer.data(), 1, sink_.buffer.size())
        .then([this, &input](size_t count) {
          return count == 0 ? kj::Promise<void>(kj::READY_NOW) : discard(input);
        });
  }

  // KJ's server pays no heed to "Connection: close", but drops a connection that its service calls
  // lost. Until the client has closed too, that could reset it and take the reply away.
  kj::Promise<void> answerAndClose() {
    constexpr std::string_view kReply =
        "HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: 0\r\n\r\n";
    return socket_.write(kReply.data(), kReply.size())
        .then([this] {
          socket_.shutdownWrite();
          return discard(socket_);
        })
        .then([]() -> kj::Promise<void> { return KJ_EXCEPTION(DISCONNECTED, "closed"); });
  }

  Sink& sink_;
  kj::AsyncIoStream& socket_;
};

}  // namespace

int runSink(heddle::Terminal& terminal, uint16_t port) {
  heddle::EventLoop::captureInterrupts();
  heddle::raiseDescriptorLimit();
  heddle::EventLoop loop;
  kj::Own<kj::ConnectionReceiver> listener;
  try {
    listener = loop.wait(loop.network().parseAddress("127.0.0.1", port).then([](auto address) {
      return address->listen();
    }));
  } catch (const heddle::Error& error) {
    throw heddle::Error("cannot listen on port {}: {}; choose another --port", port, error.what());
  }
  Sink sink;
  kj::HttpServerSettings settings;
  // Closing an idle connection races with its next request.
  settings.pipelineTimeout = settings.headerTimeout = 10 * kj::MINUTES;
  kj::HttpServer server(
      loop.timer(), sink.table,
      [&sink](kj::AsyncIoStream& socket) -> kj::Own<kj::HttpService> {
        return kj::heap<SinkConnection>(sink, socket);
      },
      settings);
  terminal.print(fmt::format("http://127.0.0.1:{}/\n", listener->getPort()));
  loop.wait(server.listenHttp(*listener).exclusiveJoin(loop.onInterrupt()));
  terminal.print(fmt::format("received {}\n", sink.received));
  return 0;
}

}  // namespace demandspike
