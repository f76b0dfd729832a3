#pragma once

#include <csignal>
#include <functional>

#include "apps/common/terminal/responsive_output.hpp"
#include "runtime/client/client.hpp"

namespace heddle {

constexpr int kInterruptedStatus = kSignalStatusBase + SIGINT;

// While this lives, Ctrl-C or SIGTERM kills an application, even if a slow reader keeps the
// terminal's output waiting. Make it before submitting, so that no signal falls in between.
class KillOnInterrupt {
public:
  // `onFirst` is called at the first signal, and `onSecond`, which should exit, at the next. Both
  // run within a call of the client, so they may give notices but must not print or block.
  KillOnInterrupt(WireClient& client, InteractiveTerminal& terminal, std::function<void()> onFirst,
                  std::function<void()> onSecond);
  KillOnInterrupt(Client& client, InteractiveTerminal& terminal, std::function<void()> onFirst,
                  std::function<void()> onSecond)
      : KillOnInterrupt(client.connection(), terminal, std::move(onFirst), std::move(onSecond)) {}

  // Call it once the application has been submitted.
  void setApp(AppId app) { app_.fulfiller->fulfill(AppId(app)); }

  [[nodiscard]] bool interrupted() const { return interrupted_; }

  // Waits until the notices that a slow reader held up are written.
  void flushNotices() { output_.flush(); }

private:
  ResponsiveOutput output_;
  kj::PromiseFulfillerPair<AppId> app_ = kj::newPromiseAndFulfiller<AppId>();
  bool interrupted_ = false;
  Tasks background_;
};

}  // namespace heddle
