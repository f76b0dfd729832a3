#include "actors/election/candidate.hpp"

#include <algorithm>

namespace heddle::election {
namespace {

using Kind = Request::Kind;
using Outcome = Answer::Outcome;
using State = CandidateState;
using Event = CandidateEvent;

constexpr Time kLookInterval{100};
// How long a request goes unanswered before the next member is asked too.
constexpr Time kMemberPatience{250};
// So often that most of a lease is left when etcd stops to elect a leader of its own.
constexpr int kRenewalsPerLease = 12;
constexpr Time kClockMargin{200};

}  // namespace

std::optional<Request> Candidate::nextRequest(Time now) {
  if (standing_.termEnd && now >= *standing_.termEnd) {
    apply(Event::kLapsed, now);
  }
  if (state_ == State::kOver) {
    return std::nullopt;
  }
  if (now >= due_) {
    member_ = awaited_ == 0 ? answerer_ : (member_ + 1) % members_;
    due_ = now + kMemberPatience;
    awaited_ = sent_ + 1;
    return request(regularKind(), member_, now);
  }
  if (state_ == State::kLeading && wanted_ > asked_) {
    due_ = std::min(due_, now + kMemberPatience);  // A renewal confirms too, if this is lost.
    return request(Kind::kRead, answerer_, now);
  }
  return std::nullopt;
}

std::optional<Time> Candidate::wakeAt() const {
  if (state_ == State::kOver) {
    return std::nullopt;
  }
  return std::min(due_, standing_.termEnd.value_or(due_));
}

Request Candidate::request(Kind kind, size_t member, Time now) {
  asked_ = wanted_;
  return {kind, kind == Kind::kRevoke ? holder_.lease : own_.lease, member, ++sent_, now, wanted_};
}

Kind Candidate::regularKind() const {
  switch (state_) {
    case State::kWatching: return Kind::kRead;
    case State::kRevoking: return Kind::kRevoke;
    case State::kLeasing: return Kind::kGrant;
    case State::kClaiming: return Kind::kClaim;
    default: return Kind::kRenew;
  }
}

void Candidate::onAnswer(const Answer& answer, Time now) {
  const Request& request = answer.request;
  if (request.number < firstInState_ || state_ == State::kOver) {
    return;
  }
  pace(answer);
  if (answer.outcome == Outcome::kRefused) {
    apply(Event::kRefused, now + kLookInterval);
  } else if (answer.outcome == Outcome::kSilent) {
    return;
  } else if (request.kind == Kind::kRead || request.kind == Kind::kRenew) {
    onRead(answer, now);
  } else {
    own_.lease = request.kind == Kind::kGrant ? answer.lease : own_.lease;
    apply(Event::kDone, now);
  }
}

// Chooses when to ask next, and whom.
void Candidate::pace(const Answer& answer) {
  const Request& request = answer.request;
  const bool done = answer.outcome == Outcome::kDone;
  if (done && request.number > answered_) {
    answered_ = request.number;
    answerer_ = request.member;
  }
  if (request.number != awaited_) {
    return;
  }
  // A confirmation that was asked for since then may yet need a renewal to carry it.
  const bool rests = done && state_ == State::kLeading && request.confirmation == wanted_;
  due_ = request.sentAt + (rests ? lease_ / kRenewalsPerLease : kLookInterval);
  awaited_ = done ? 0 : awaited_;
}

void Candidate::onRead(const Answer& answer, Time now) {
  const Request& request = answer.request;
  if (request.number == answered_) {
    holder_ = answer.holder;
    standing_.leader = holder_.name;
  }
  if (state_ == State::kWatching) {
    judgeHolder(now);
    return;
  }
  if (answer.holder != own_) {
    apply(Event::kLost, now);
    return;
  }
  // Counted from before the request, so that the term ends here before it does in etcd.
  if (const Time end = request.sentAt + answer.lifetime - kClockMargin;
      end > standing_.termEnd.value_or(now) && now < standing_.termEnd.value_or(end)) {
    standing_.termEnd = end;
    standing_.lease = own_.lease;
    apply(Event::kHeld, due_);
  }
  if (state_ == State::kLeading) {
    standing_.confirmed = std::max(standing_.confirmed, request.confirmation);
  }
}

void Candidate::onGone(const std::string& name, Time now) {
  gone_ = name;
  if (holder_.name == name) {
    apply(Event::kHolderGone, now);
  }
}

void Candidate::judgeHolder(Time now) {
  if (holder_.name.empty()) {
    apply(Event::kVacant, now);
  } else if (holder_.name == gone_ || holder_.name == own_.name) {
    // Its own name is there if a claim that it had given up arrived after all.
    apply(Event::kHolderGone, now);
  }
}

void Candidate::apply(Event event, Time nextRequestAt) {
  if (advance(kCandidateTransitions, state_, event)) {
    firstInState_ = sent_ + 1;
    awaited_ = 0;
    due_ = nextRequestAt;
    standing_.over = state_ == State::kOver;
  }
}

std::optional<Request> Candidate::resignation() const {
  if (state_ != State::kClaiming && state_ != State::kVerifying && state_ != State::kLeading) {
    return std::nullopt;
  }
  return Request{Kind::kRevoke, own_.lease, answerer_};
}

}  // namespace heddle::election
