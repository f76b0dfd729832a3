#include "runtime/net/successor_search.hpp"

namespace heddle {
namespace {

constexpr std::chrono::milliseconds kSearchPause{300};

}  // namespace

kj::Promise<kj::Own<Connection>> SuccessorSearch::successorOf(const Connection& present) {
  if (!present.search) {
    return kj::NEVER_DONE;
  }
  return present.search->run().attach(std::shared_ptr(present.search));
}

void SuccessorSearch::onSent(Received frame) {
  if (heartbeat_.onSent(frame, now()) && awaitingHeartbeat_.get() != nullptr) {
    awaitingHeartbeat_->fulfill();
  }
}

kj::Promise<kj::Own<Connection>> SuccessorSearch::run() {
  const auto overdueAt = heartbeat_.overdueAt();
  if (!overdueAt) {
    auto sent = kj::newPromiseAndFulfiller<void>();
    awaitingHeartbeat_ = std::move(sent.fulfiller);
    return sent.promise.then([this] { return run(); });
  }
  if (now() < *overdueAt) {
    return loop_.after(*overdueAt - now()).then([this] { return run(); });
  }
  // A dial runs to its end even if the manager speaks again, so one that often stalls does not
  // send its peers to the standbys each time.
  return kj::evalLater(dialOthers_).catch_([this](kj::Exception&&) {
    return loop_.after(kSearchPause).then([this] { return run(); });
  });
}

UnansweredHeartbeat::Time SuccessorSearch::now() const {
  return UnansweredHeartbeat::Time((loop_.timer().now() - kj::origin<kj::TimePoint>()) /
                                   kj::MILLISECONDS);
}

}  // namespace heddle
