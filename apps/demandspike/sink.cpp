#include <kj/compat/http.h>

#include "apps/demandspike/discard.hpp"
#include "apps/demandspike/roles.hpp"

namespace demandspike {
namespace {

class Sink final : public kj::HttpService {
public:
  kj::Promise<void> request(kj::HttpMethod /*method*/, kj::StringPtr /*url*/,
                            const kj::HttpHeaders& /*headers*/, kj::AsyncInputStream& body,
                            Response& response) override {
    constexpr unsigned kOk = 200;
    ++received;
    return discarder_.drain(body).then(
        [this, &response] { response.send(kOk, "OK", kj::HttpHeaders(table), uint64_t{0}); });
  }

  kj::HttpHeaderTable table;
  uint64_t received = 0;

private:
  Discarder discarder_;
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
  settings.pipelineTimeout =
      10 * kj::MINUTES;  // Closing an idle connection races with its next request.
  kj::HttpServer server(loop.timer(), sink.table, sink, settings);
  terminal.print(fmt::format("http://127.0.0.1:{}/\n", listener->getPort()));
  loop.wait(server.listenHttp(*listener).exclusiveJoin(loop.onInterrupt()));
  terminal.print(fmt::format("received {}\n", sink.received));
  return 0;
}

}  // namespace demandspike
