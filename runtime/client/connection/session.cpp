#include "runtime/client/connection/session.hpp"

#include "runtime/net/frame.hpp"

namespace heddle {
namespace {

constexpr auto kNoticeableOutage = 2 * kj::SECONDS;
constexpr std::chrono::seconds kHeartbeatInterval{3};
constexpr int kMostMissedHeartbeats = 3;
constexpr auto kLongestOutage = 10 * kj::MINUTES;

}  // namespace

kj::Promise<Message> Session::answerTo(const Message& request) {
  auto call = calls_.begin(request);
  if (connection_.get() != nullptr) {
    connection_->send(call.request);
  } else if (!std::exchange(connecting_, true)) {
    tasks_.add(connect().catch_([this](kj::Exception&& why) {
      connecting_ = false;
      awaySince_.reset();
      calls_.failAll(why);
    }));
  }
  return std::move(call.answer);
}

kj::Promise<Message> Session::call(const Message& request) {
  return answerTo(request).then([](const Message& reply) -> kj::Promise<Message> {
    if (reply->isRefused()) {
      return failure(str(reply->getRefused()), errorIn(*reply).code());
    }
    return reply;
  });
}

kj::Promise<void> Session::connect() {
  return kj::evalLater(dial_)
      .then([this](kj::Own<Connection> connection) { return use(std::move(connection)); })
      .catch_([this](kj::Exception&& why) { return retry(std::move(why)); })
      .then([this] { return connect(); });
}

kj::Promise<void> Session::use(kj::Own<Connection> connection) {
  connection_ = std::move(connection);
  retries_ = true;
  for (const Message& request : calls_.unanswered()) {
    connection_->send(request);
  }
  auto served = connection_->serve([this](const Message& frame) -> kj::Promise<void> {
    missedHeartbeats_ = 0;
    awaySince_.reset();
    outageReported_ = false;
    backoff_ = {};
    for (const Message& reply : unbatch(frame)) {
      if (reply->isRefused() && reply->getCall() == 0) {
        calls_.failAll(failure(str(reply->getRefused()), errorIn(*reply).code()));
      }
      calls_.answer(reply);
    }
    return kj::READY_NOW;
  });
  missedHeartbeats_ = 0;
  return served.exclusiveJoin(untilSilent())
      .then([this](const std::string& why) -> kj::Promise<void> {
        connection_ = nullptr;
        return unreachable("lost the manager: " + why);
      });
}

// Heartbeats find a manager that is frozen, or whose machine has gone: neither closes a socket.
kj::Promise<std::string> Session::untilSilent() {
  return loop_.after(kHeartbeatInterval).then([this]() -> kj::Promise<std::string> {
    if (++missedHeartbeats_ > kMostMissedHeartbeats) {
      awaySince_ = loop_.timer().now() - kNoticeableOutage;
      return std::string("it is not answering");
    }
    connection_->send(Message::build([](Draft out) { out.setHeartbeat(); }));
    return untilSilent();
  });
}

kj::Promise<void> Session::retry(kj::Exception&& why) {
  awaySince_ = awaySince_.value_or(loop_.timer().now());
  const auto away = loop_.timer().now() - *awaySince_;
  if (!retries_ || why.getType() == kj::Exception::Type::FAILED || away > kLongestOutage) {
    return std::move(why);
  }
  if (away > kNoticeableOutage && !calls_.unanswered().empty() &&
      !std::exchange(outageReported_, true)) {
    onOutage();
  }
  return loop_.after(backoff_.next());
}

}  // namespace heddle
