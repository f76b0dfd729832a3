#include "runtime/host/inline_supervisor.hpp"

#include <fmt/core.h>

#include "runtime/os/logging.hpp"

namespace heddle {
namespace {

constexpr std::chrono::milliseconds kRestartPause{500};

}  // namespace

kj::Promise<void> InlineSupervisor::run() {
  InlineHost& host = host_.emplace(loop_, name_);
  auto crashed = host.whenCrashed();
  start_(host);
  host.settleSoon();
  return crashed.then([this](const std::string& why) {
    host_.reset();
    log(Level::kError, name_, fmt::format("{}; restarting in {} ms", why, kRestartPause.count()));
    return loop_.after(kRestartPause).then([this] { return run(); });
  });
}

void InlineSupervisor::post(const Message& message) {
  if (host_) {
    host_->deliver(Address::kProcesses, message);
  }
}

}  // namespace heddle
