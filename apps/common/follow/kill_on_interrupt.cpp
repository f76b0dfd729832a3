#include "apps/common/follow/kill_on_interrupt.hpp"

#include "runtime/client/connection/wire_client.hpp"

namespace heddle {

KillOnInterrupt::KillOnInterrupt(WireClient& client, InteractiveTerminal& terminal,
                                 std::function<void()> onFirst, std::function<void()> onSecond)
    : output_(terminal, client.loop()) {
  EventLoop::captureInterrupts();
  const auto killApp = [this, &client, &terminal] {
    interrupted_ = true;
    output_.stopWaiting();
    background_.add(app_.promise.then([&client](AppId app) { return client.kill(app); })
                        .catch_([&terminal](kj::Exception&& why) {
                          terminal.notice("the application could not be killed: " + describe(why));
                        }));
  };
  background_.add(client.loop()
                      .onFirstInterrupt()
                      .then([&client, killApp, announce = std::move(onFirst)] {
                        killApp();
                        announce();
                        return client.loop().onInterrupt();
                      })
                      .then([leave = std::move(onSecond)] { leave(); }));
}

}  // namespace heddle
