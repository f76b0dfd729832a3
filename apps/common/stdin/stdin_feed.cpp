#include "apps/common/stdin/stdin_feed.hpp"

#include <poll.h>
#include <unistd.h>

#include "actors/model/error.hpp"

namespace heddle {
namespace {

// With nothing to offer, an empty offer shows the node that this program is still there.
constexpr std::chrono::seconds kEmptyOfferInterval{2};

}  // namespace

void StdinFeed::update(const Report& run) {
  if (!run || !problem_.empty()) {
    return;
  }
  if (run->hasExit()) {
    feeding_ = nullptr;
    try {
      input_.take(run->getStdinBytes());
    } catch (const Error& error) {
      problem_ = error.what();
    }
  } else if (!run_ || ContainerId::of(*run_) != ContainerId::of(*run)) {
    run_ = run;
    progress_ = {};
    input_.repeat();
    feeding_ =
        kj::evalLater([this] { return proceed(); }).eagerlyEvaluate([this](kj::Exception&& why) {
          problem_ = describe(why);
          killing_.add(client_.kill(app_));
        });
  }
}

kj::Promise<void> StdinFeed::proceed() {
  if (progress_.read < progress_.delivered) {
    return offer({.last = progress_.deliveredLast}, false);
  }
  if (progress_.deliveredLast) {
    return kj::READY_NOW;
  }
  if (const auto part =
          input_.look(progress_.delivered, std::exchange(progress_.demanded, false))) {
    return offer(*part, false);
  }
  EventLoop& loop = client_.loop();
  return loop.whenReady(STDIN_FILENO, POLLIN)
      .then([] { return true; })
      .exclusiveJoin(loop.after(kEmptyOfferInterval).then([] { return false; }))
      .then([this](bool arrived) {
        return arrived && input_.source() != wire::StdinSource::TERMINAL ? proceed()
                                                                         : offer({}, arrived);
      });
}

kj::Promise<void> StdinFeed::offer(const CallerStdin::Part& part, bool awaitDemand) {
  const Message request = Message::build([&](Draft out) {
    auto offer = out.initOfferStdin();
    offer.setContainer(run_->getContainer());
    offer.setOffset(progress_.delivered);
    offer.setBytes(asData(part.bytes));
    offer.setLast(part.last);
    offer.setAwaitDemand(awaitDemand);
  });
  return client_.bulk().answerTo(request).then(
      [this, size = part.bytes.size(), last = part.last](const Message& reply) {
        if (reply->isRefused()) {
          throw Error(
              "the manager refused stdin ({}); if it is too old, have it upgraded, or add "
              "'< /dev/null'",
              view(reply->getRefused()));
        }
        if (!reply->isStdinProgress()) {
          return client_.loop().after(progress_.backoff.next()).then([this] { return proceed(); });
        }
        // The node may have had a longer offer, whose answer was lost.
        const uint64_t read = reply->getStdinProgress().getBytesRead();
        progress_ = {.delivered = std::max(read, progress_.delivered + size),
                     .read = read,
                     .deliveredLast = last,
                     .demanded = reply->getStdinProgress().getWantsMore()};
        input_.take(read);
        return proceed();
      });
}

}  // namespace heddle
