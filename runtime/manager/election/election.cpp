#include "runtime/manager/election/election.hpp"

#include <fstream>

#include <poll.h>

#include <absl/strings/numbers.h>
#include <fmt/core.h>

#include "runtime/auth/authority.hpp"
#include "runtime/manager/election/etcd_requests.hpp"
#include "runtime/manager/election/leader_watch.hpp"
#include "runtime/os/logging.hpp"

namespace heddle {
namespace {

// Unlike the steady clock, this runs on while the machine sleeps.
election::Time sinceBoot() {
  timespec now{};
  clock_gettime(CLOCK_BOOTTIME, &now);
  return std::chrono::floor<election::Time>(std::chrono::seconds(now.tv_sec) +
                                            std::chrono::nanoseconds(now.tv_nsec));
}

// From the random digits that end a candidate's name. It is never zero.
uint32_t termOf(const std::string& name) {
  constexpr size_t kDigits = 8;
  uint32_t number = 0;
  std::ignore =
      absl::SimpleHexAtoi(name.substr(name.size() - std::min(kDigits, name.size())), &number);
  return std::max(number, 1U);
}

// For poll, which takes a negative time as for ever.
int millisecondsUntil(std::optional<election::Time> time) {
  return time ? static_cast<int>(std::max<int64_t>(0, (*time - sinceBoot()).count())) : -1;
}

}  // namespace

Election::Election(EventLoop& loop, EtcdSettings settings, const std::string& who,
                   CredentialIssuer issuer, const Path& nameFile)
    : loop_(loop),
      settings_(std::move(settings)),
      issuer_(std::move(issuer)),
      name_(fmt::format("{} {}", who, randomHex(8))),
      stop_(check(eventfd(0, EFD_CLOEXEC), "create an eventfd")) {
  if (std::string former; std::getline(std::ifstream(nameFile), former) && !former.empty()) {
    reportGone(former);
  }
  overwrite(nameFile, name_ + '\n');
  tasks_.add(loop_.whenReadable(news_.descriptor(), [this] { takeNews(); }));
  thread_ = std::thread([this] { run(); });
}

Election::~Election() {
  eventfd_write(stop_, 1);
  thread_.join();
}

std::string Election::candidate() const {
  return textOf({name_, standing_.lease});
}

uint32_t Election::term() const {
  return termOf(name_);
}

bool Election::leads() {
  if (standing_.termEnd && !lapsed_ && sinceBoot() >= *standing_.termEnd) {
    takeNews();
    lapsed_ = sinceBoot() >= *standing_.termEnd;
  }
  return standing_.termEnd && !lapsed_ && !standing_.over;
}

std::function<bool()> Election::fence() const {
  return [end = termEnd_] { return sinceBoot() < end->load(); };
}

kj::Promise<std::string> Election::lost() {
  return lapsed().exclusiveJoin(deposed_.promise.then([this] { return lapsed(); }));
}

kj::Promise<std::string> Election::lapsed() {
  if (!leads()) {
    return std::string(lapsed_ ? "its lease has run out" : "its lease was revoked");
  }
  return loop_.after(*standing_.termEnd - sinceBoot()).then([this] { return lapsed(); });
}

kj::Promise<void> Election::confirm() {
  if (gathering_.get() == nullptr) {
    gathering_ = kj::heap<Round>();
  }
  auto confirmed = gathering_->confirmed.addBranch();
  beginRound();
  return confirmed;
}

void Election::beginRound() {
  if (underWay_.get() == nullptr && gathering_.get() != nullptr) {
    underWay_ = std::move(gathering_);
    orders_.push([round = ++rounds_](election::Candidate& candidate) { candidate.confirm(round); });
  }
}

void Election::takeNews() {
  const std::string formerLeader = standing_.leader;
  for (election::Standing& news : news_.takeAll()) {
    standing_ = std::move(news);
  }
  if (standing_.leader != formerLeader) {
    watch(standing_.leader);
  }
  if (standing_.termEnd) {
    won_.fulfiller->fulfill();
  }
  if (standing_.over) {
    deposed_.fulfiller->fulfill();
  } else if (underWay_.get() != nullptr && standing_.confirmed == rounds_) {
    std::exchange(underWay_, nullptr)->signal.fulfiller->fulfill();
    beginRound();
  }
}

void Election::watch(const std::string& leader) {
  watching_ = kj::READY_NOW;
  if (leader.empty() || leader == name_ || standing_.termEnd) {
    return;
  }
  watching_ = untilLeaderIsGone(loop_, issuer_, termOf(leader))
                  .then([this, leader](const std::string& address) {
                    log(Level::kWarning, "election",
                        fmt::format("the leader no longer listens at {}", address));
                    reportGone(leader);
                  })
                  .eagerlyEvaluate(nullptr);
}

void Election::reportGone(const std::string& name) {
  orders_.push([name](election::Candidate& candidate) { candidate.onGone(name, sinceBoot()); });
}

// On the election's thread, which touches only the two inboxes and what never changes.
void Election::run() {
  EtcdRequests requests(settings_, name_);
  election::Candidate candidate(name_, std::chrono::seconds(settings_->getLeaseSeconds()),
                                settings_->getMembers().size());
  election::Standing told;
  std::array<pollfd, 3> events{
      {{stop_, POLLIN, 0}, {orders_.descriptor(), POLLIN, 0}, {requests.descriptor(), POLLIN, 0}}};
  while (events[0].revents == 0) {
    for (const election::Answer& answer : requests.takeAnswers()) {
      candidate.onAnswer(answer, sinceBoot());
    }
    for (const Order& order : orders_.takeAll()) {
      order(candidate);
    }
    while (const auto request = candidate.nextRequest(sinceBoot())) {
      requests.start(*request);
    }
    if (told != candidate.standing()) {
      told = candidate.standing();
      *termEnd_ = told.over ? election::Time() : told.termEnd.value_or(election::Time());
      news_.push(told);
    }
    poll(events.data(), events.size(), millisecondsUntil(candidate.wakeAt()));
  }
  *termEnd_ = election::Time();
  if (const auto request = candidate.resignation()) {
    requests.start(*request);  // If it fails, the lease expires by itself.
  }
}

}  // namespace heddle
