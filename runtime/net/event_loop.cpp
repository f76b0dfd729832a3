#include "runtime/net/event_loop.hpp"

#include <csignal>

#include <poll.h>

#include "actors/model/error.hpp"
#include "runtime/os/logging.hpp"

namespace heddle {
namespace {

kj::Promise<void> drainForever(kj::UnixEventPort::FdObserver& observer,
                               std::function<void()> drain) {
  drain();
  return observer.whenBecomesReadable().then([&observer, drain = std::move(drain)]() mutable {
    return drainForever(observer, std::move(drain));
  });
}

}  // namespace

kj::Promise<void> EventLoop::after(std::chrono::milliseconds delay) {
  return timer().afterDelay(delay.count() * kj::MILLISECONDS);
}

void EventLoop::captureInterrupts() {
  captureSignal(SIGINT);
  captureSignal(SIGTERM);
}

kj::Promise<void> EventLoop::onInterrupt() {
  return onSignal(SIGINT).exclusiveJoin(onSignal(SIGTERM));
}

kj::Promise<void> EventLoop::onFirstInterrupt() {
  return onInterrupt().then(
      [this] { return onInterrupt().exclusiveJoin(after(std::chrono::milliseconds(20))); });
}

kj::Promise<void> EventLoop::whenReadable(int fd, std::function<void()> drain) {
  auto observer = kj::heap<kj::UnixEventPort::FdObserver>(
      io_.unixEventPort, fd, kj::UnixEventPort::FdObserver::OBSERVE_READ);
  auto loop = kj::evalLater(
      [&watched = *observer, drain = std::move(drain)] { return drainForever(watched, drain); });
  return loop.attach(std::move(observer));
}

kj::Promise<void> EventLoop::whenReady(int fd, short event) {
  using Observer = kj::UnixEventPort::FdObserver;
  if (isReady(fd, event)) {
    return kj::READY_NOW;  // As a file always is, which epoll would refuse.
  }
  auto observer = kj::heap<Observer>(
      io_.unixEventPort, fd, event == POLLIN ? Observer::OBSERVE_READ : Observer::OBSERVE_WRITE);
  auto ready = event == POLLIN ? observer->whenBecomesReadable() : observer->whenBecomesWritable();
  return ready.attach(std::move(observer));
}

bool isReady(int fd, short event) {
  pollfd wanted{fd, event, 0};
  return poll(&wanted, 1, 0) > 0;
}

void EventLoop::throwAsError(const kj::Exception& exception) {
  throw errorIn(exception);
}

uint64_t wallClockMs() {
  return std::chrono::floor<std::chrono::milliseconds>(
             std::chrono::system_clock::now().time_since_epoch())
      .count();
}

namespace {

// A KJ exception has no field for a code. Those made here name no source file, so the field for
// the line is free to hold it.
bool hasCode(const kj::Exception& exception) {
  return *exception.getFile() == '\0';
}

}  // namespace

Error errorIn(const kj::Exception& exception) {
  return {hasCode(exception) ? static_cast<ErrorCode>(exception.getLine()) : ErrorCode::kOther,
          "{}", describe(exception)};
}

std::string describe(const kj::Exception& exception) {
  std::string_view text = exception.getDescription().cStr();
  // KJ writes "std::exception: " before a standard exception's message, and a failed call's source
  // text, which ends in "): ", before its reason.
  for (const std::string_view noise : {"std::exception: ", "): "}) {
    const bool ours = exception.getLine() == 0 || hasCode(exception);
    const size_t at = text.find(noise);
    if (!ours && at != std::string_view::npos) {
      text.remove_prefix(at + noise.size());
      return std::string(text.substr(0, text.find("; toString() = ")));
    }
  }
  return std::string(text);
}

kj::Exception failure(const std::string& message, ErrorCode code) {
  return {kj::Exception::Type::FAILED, "", static_cast<int>(code), kj::heapString(message.c_str())};
}

kj::Exception unreachable(const std::string& message) {
  return {kj::Exception::Type::DISCONNECTED, "", 0, kj::heapString(message.c_str())};
}

void Tasks::taskFailed(kj::Exception&& exception) {
  log(Level::kWarning, "net", describe(exception));
}

}  // namespace heddle
