#include "apps/demandspike/sink.hpp"

#include <array>

#include <kj/compat/http.h>

namespace demandspike {
namespace {

class Sink final : public kj::HttpService {
public:
  kj::Promise<void> request(kj::HttpMethod /*method*/, kj::StringPtr /*url*/,
                            const kj::HttpHeaders& /*headers*/, kj::AsyncInputStream& body,
                            Response& response) override {
    constexpr unsigned kOk = 200;
    ++received;
    return discard(body).then(
        [this, &response] { response.send(kOk, "OK", kj::HttpHeaders(table), uint64_t{0}); });
  }

  kj::HttpHeaderTable table;
  uint64_t received = 0;

private:
  // Nothing is kept, so one buffer serves every connection.
  kj::Promise<void> discard(kj::AsyncInputStream& body) {
    return body.tryRead(buffer_.data(), 1, buffer_.size()).then([this, &body](size_t count) {
      return count == 0 ? kj::Promise<void>(kj::READY_NOW) : discard(body);
    });
  }

  std::array<char, 16 * kKib> buffer_{};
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
  kj::HttpServer server(loop.timer(), sink.table, sink, settings);
  terminal.print(fmt::format("http://127.0.0.1:{}/\n", listener->getPort()));
  loop.wait(server.listenHttp(*listener).exclusiveJoin(loop.onInterrupt()));
  terminal.print(fmt::format("received {}\n", sink.received));
  return 0;
}

}  // namespace demandspike
