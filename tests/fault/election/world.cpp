#include "tests/fault/election/world.hpp"

#include <algorithm>
#include <iostream>

#include <fmt/format.h>

#include "actors/model/error.hpp"

namespace heddle::explorer {
namespace {

constexpr Duration kEtcdAnswerTime{2000};
constexpr Duration kLatestArrival{5000};
constexpr size_t kMostUnansweredRequests = 32;

}  // namespace

ElectionWorld::ElectionWorld(Dice& dice, bool trace) : dice_(dice), trace_(trace) {
  after(dice.upTo(EtcdModel::kSweepInterval), [this] { sweep(); });
}

void ElectionWorld::sweep() {
  etcd_.sweep(now_);
  after(EtcdModel::kSweepInterval, [this] { sweep(); });
}

ElectionWorld::Manager& ElectionWorld::start() {
  const std::string name = fmt::format("candidate-{}", managers_.size() + 1);
  managers_.push_back({name, {name, EtcdModel::kLease, kMembers}, dice_.between(990, 1010)});
  step(managers_.back(), [] {});
  return managers_.back();
}

void ElectionWorld::stop(Manager& manager) {
  manager.alive = false;
  if (const auto request = manager.candidate.resignation()) {
    send(manager, *request);
  }
}

void ElectionWorld::accuse(Manager& manager) {
  manager.wronglyAccused = manager.wronglyAccused || manager.alive;
  for (Manager* other : living()) {
    if (other != &manager) {
      step(*other,
           [=, this, name = manager.name] { other->candidate.onGone(name, clockOf(*other)); });
    }
  }
}

void ElectionWorld::askToConfirm(Manager& manager) {
  // Like the real one, it has one under way at a time.
  if (manager.candidate.standing().confirmed == manager.confirmationsAt.size()) {
    manager.confirmationsAt.push_back(now_);
    step(manager, [&manager] { manager.candidate.confirm(manager.confirmationsAt.size()); });
  }
}

void ElectionWorld::electInEtcd(Duration time) {
  etcdElectedAt_ = std::max(etcdElectedAt_, now_ + time);
  etcd_.changeLeader(etcdElectedAt_);
}

void ElectionWorld::runFor(Duration time) {
  const Duration end = now_ + time;
  while (events_.begin()->first <= end) {
    const auto event = events_.extract(events_.begin());
    now_ = event.key();
    check();  // Before as well, for the moment until which the key was held.
    event.mapped()();
    check();
  }
  now_ = end;
}

std::vector<ElectionWorld::Manager*> ElectionWorld::living() {
  std::vector<Manager*> all;
  for (Manager& manager : managers_) {
    if (manager.alive) {
      all.push_back(&manager);
    }
  }
  return all;
}

ElectionWorld::Manager* ElectionWorld::leader() {
  const auto found = std::ranges::find(managers_, etcd_.holder().name, &Manager::name);
  return found != managers_.end() && maySpeak(*found) ? &*found : nullptr;
}

void ElectionWorld::note(const std::string& what) const {
  if (trace_) {
    std::cout << fmt::format("{:9} election: {}\n", now_.count(), what);
  }
}

election::Time ElectionWorld::clockOf(const Manager& manager) const {
  return now_ * manager.clockRate / 1000;
}

bool ElectionWorld::maySpeak(const Manager& manager) const {
  const election::Standing& standing = manager.candidate.standing();
  return manager.alive && !standing.over && standing.termEnd && clockOf(manager) < standing.termEnd;
}

// One turn of the election's thread.
void ElectionWorld::step(Manager& manager, const Action& event) {
  if (!manager.alive) {
    return;
  }
  if (now_ < manager.pausedUntil) {
    after(manager.pausedUntil - now_, [this, &manager, event] { step(manager, event); });
    return;
  }
  event();
  while (const auto request = manager.candidate.nextRequest(clockOf(manager))) {
    send(manager, *request);
  }
  const auto wakeAt = manager.candidate.wakeAt();
  if (!wakeAt) {
    note(manager.name + " steps down");
    manager.alive = false;
    Manager& next = start();
    next.cutOff = manager.cutOff;
    step(next, [&] { next.candidate.onGone(manager.name, clockOf(next)); });
  } else if (std::exchange(manager.alarm, wakeAt) != wakeAt) {
    const Duration due = (*wakeAt * 1000 / manager.clockRate) + Duration(1);
    after(due - now_, [this, &manager] { step(manager, [] {}); });
  }
}

void ElectionWorld::send(Manager& manager, const election::Request& request) {
  ++manager.unanswered;
  const auto finish = [this, &manager,
                       open = std::make_shared<bool>(true)](const election::Answer& answer) {
    if (std::exchange(*open, false)) {
      --manager.unanswered;
      note(fmt::format("{}: request {} of kind {} to member {} has outcome {}, and holder '{}'",
                       manager.name, answer.request.number, static_cast<int>(answer.request.kind),
                       answer.request.member, static_cast<int>(answer.outcome),
                       answer.holder.name));
      step(manager,
           [this, &manager, answer] { manager.candidate.onAnswer(answer, clockOf(manager)); });
    }
  };
  const bool isRefused = weather.refusingMember == request.member;
  after(isRefused ? Duration(1) : kEtcdAnswerTime,
        [finish, request] { finish({request, election::Answer::Outcome::kSilent}); });
  if (!isRefused) {
    travel(manager, request.member, [=, this, &manager] { serve(manager, {request}, finish); });
  }
}

void ElectionWorld::travel(const Manager& manager, size_t member, Action arrive) {
  const bool mishap = weather.mishapOdds > 0 && dice_.oneIn(weather.mishapOdds);
  if (!manager.cutOff && weather.hangingMember != member && (!mishap || dice_.oneIn(2))) {
    after(dice_.upTo(mishap ? kLatestArrival : weather.longestDelay), std::move(arrive));
  }
}

void ElectionWorld::serve(Manager& manager, election::Answer answer,
                          const std::function<void(const election::Answer&)>& reply) {
  using Kind = election::Request::Kind;
  if (now_ < etcdElectedAt_) {
    return;
  }
  const election::Request request = answer.request;
  bool done = true;
  switch (request.kind) {
    case Kind::kRead: answer.holder = etcd_.holder(); break;
    case Kind::kGrant:
      done = !weather.isFull;
      answer.lease = done ? etcd_.grant(now_) : 0;
      break;
    case Kind::kClaim: done = etcd_.claim({manager.name, request.lease}); break;
    case Kind::kRevoke: done = etcd_.revoke(request.lease); break;
    case Kind::kRenew:  // Two calls, with a journey each way between them.
      answer.lifetime = etcd_.renew(request.lease, now_);
      after(dice_.upTo(2 * weather.longestDelay), [=, this, &manager]() mutable {
        answer.holder = etcd_.holder();
        travel(manager, request.member, [=] { reply(answer); });
      });
      return;
  }
  answer.outcome = done ? election::Answer::Outcome::kDone : election::Answer::Outcome::kRefused;
  travel(manager, request.member, [=] { reply(answer); });
}

void ElectionWorld::check() {
  for (Manager& manager : managers_) {
    if (!manager.alive) {
      continue;
    }
    const election::Standing& standing = manager.candidate.standing();
    const bool holdsKey = etcd_.holder() == election::Holder{manager.name, standing.lease};
    manager.heldKeyAt = holdsKey ? now_ : manager.heldKeyAt;
    if (maySpeak(manager) && !holdsKey && !manager.wronglyAccused) {
      throw Error("{} may speak without the key, though no evidence was wrong", manager.name);
    }
    if (holdsKey && standing.termEnd > etcd_.expiryOfKey() * manager.clockRate / 1000) {
      throw Error("{} counts on more time than its lease has", manager.name);
    }
    if (standing.confirmed > 0 &&
        manager.confirmationsAt.at(standing.confirmed - 1) > manager.heldKeyAt) {
      throw Error("{} would admit a peer that came after it had lost the key", manager.name);
    }
    if (manager.unanswered > kMostUnansweredRequests) {
      throw Error("{} has {} requests under way", manager.name, manager.unanswered);
    }
  }
}

}  // namespace heddle::explorer
