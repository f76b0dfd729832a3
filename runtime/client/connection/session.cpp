#include "runtime/client/connection/session.hpp"

#include "runtime/net/frame.hpp"
#include "runtime/net/successor_search.hpp"

namespace heddle {
namespace {

constexpr auto kNoticeableOutage = 2 * kj::SECONDS;
constexpr std::chrono::seconds kHeartbeatInterval{3};
constexpr std::chrono::seconds kHeartbeatIntervalWithStandbys{1};
constexpr std::chrono::seconds kLongestSilence{9};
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
    silence_ = {};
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
  silence_ = {};
  return served.exclusiveJoin(untilSilent())
      .then([](const std::string& why) -> kj::Promise<kj::Own<Connection>> {
        return unreachable("lost the manager: " + why);
      })
      .exclusiveJoin(SuccessorSearch::successorOf(*connection_))
      .then([this](kj::Own<Connection> successor) { return use(std::move(successor)); });
}

// Heartbeats find a manager that is frozen, or whose machine has gone: neither closes a socket.
kj::Promise<std::string> Session::untilSilent() {
  const auto interval = connection_->search ? kHeartbeatIntervalWithStandbys : kHeartbeatInterval;
  return loop_.after(interval).then([this, interval]() -> kj::Promise<std::string> {
    silence_ += interval;
    if (silence_ > kLongestSilence) {
      awaySince_ = loop_.timer().now() - kNoticeableOutage;
      return std::string("it is not answering");
    }
    connection_->send(Message::build([](Draft out) { out.setHeartbeat(); }));
    return untilSilent();
  });
}

kj::Promise<void> Session::retry(kj::Exception&& why) {
  connection_ = nullptr;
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
