#include "runtime/manager/election/etcd_requests.hpp"

#include <algorithm>
#include <optional>
#include <thread>

#include <poll.h>

#include <absl/strings/numbers.h>
#include <fmt/core.h>

#include "actors/model/error.hpp"
#include "runtime/os/logging.hpp"

namespace heddle {
namespace {

using election::Answer;

constexpr std::chrono::seconds kShortestAnswerTime{2};
constexpr std::chrono::seconds kLongestAnswerTime{4};
constexpr size_t kMostRequests = 64;
constexpr size_t kMostIdleCallers = 2;  // For each member.
constexpr std::string_view kLeaseMark = " lease=";

// An older manager names no lease, so its place is never taken from it.
election::Holder holderIn(const std::string& text) {
  const size_t mark = text.rfind(kLeaseMark);
  election::Holder holder{text.substr(0, mark)};
  if (mark != std::string::npos) {
    std::ignore = absl::SimpleAtoi(text.substr(mark + kLeaseMark.size()), &holder.lease);
  }
  return holder;
}

Answer ask(Etcd& etcd, const std::string& candidate, std::chrono::seconds lease,
           const election::Request& request) {
  using Kind = election::Request::Kind;
  Answer answer{request};
  switch (request.kind) {
    case Kind::kRenew: answer.lifetime = etcd.renewLease(request.lease); [[fallthrough]];
    case Kind::kRead: answer.holder = holderIn(etcd.get(kLeaderKey).value_or("")); break;
    case Kind::kGrant: answer.lease = etcd.grantLease(lease); break;
    case Kind::kClaim:
      etcd.transact({{kLeaderKey, std::nullopt}},
                    {{kLeaderKey, textOf({candidate, request.lease}), "", request.lease}});
      break;
    case Kind::kRevoke: etcd.revokeLease(request.lease); break;
  }
  return answer;
}

}  // namespace

std::string textOf(const election::Holder& holder) {
  return fmt::format("{}{}{}", holder.name, kLeaseMark, holder.lease);
}

// A thread with a connection to one member.
class EtcdRequests::Caller {
public:
  Caller(const EtcdSettings& all, size_t member, std::string candidate, Inbox<Result>& results)
      : settings_(
            all.with([&](auto out) { out.initMembers(1).set(0, all->getMembers()[member]); })),
        candidate_(std::move(candidate)),
        results_(results),
        thread_([this] { run(); }) {}
  Caller(const Caller&) = delete;
  Caller& operator=(const Caller&) = delete;
  ~Caller() {
    requests_.push(std::nullopt);
    thread_.join();
  }

  void start(const election::Request& request) { requests_.push(request); }

private:
  void run() {
    for (pollfd work{requests_.descriptor(), POLLIN, 0};; poll(&work, 1, -1)) {
      for (const auto& request : requests_.takeAll()) {
        if (!request) {
          return;
        }
        results_.push(carryOut(*request));
      }
    }
  }

  Result carryOut(const election::Request& request) {
    const std::chrono::seconds lease(settings_->getLeaseSeconds());
    try {
      if (!etcd_) {
        etcd_.emplace(settings_, std::clamp(lease * 2 / 3, kShortestAnswerTime, kLongestAnswerTime),
                      std::chrono::milliseconds(0));
      }
      return {ask(*etcd_, candidate_, lease, request)};
    } catch (const Error& error) {
      return {{request, Answer::Outcome::kRefused}, error.what()};
    } catch (const std::exception& error) {
      return {{request, Answer::Outcome::kSilent}, error.what()};
    }
  }

  EtcdSettings settings_;
  std::string candidate_;
  Inbox<Result>& results_;
  Inbox<std::optional<election::Request>> requests_;  // An empty one ends the thread.
  std::optional<Etcd> etcd_;
  std::thread thread_;
};

EtcdRequests::EtcdRequests(EtcdSettings settings, std::string candidate)
    : settings_(std::move(settings)), candidate_(std::move(candidate)) {}

EtcdRequests::~EtcdRequests() = default;

void EtcdRequests::start(const election::Request& request) {
  try {
    if (busy_.size() >= kMostRequests) {
      throw Error("{} requests to etcd are unanswered; check its names and its load",
                  kMostRequests);
    }
    auto idle = idle_.extract(request.member);
    auto caller = idle ? std::move(idle.mapped())
                       : std::make_unique<Caller>(settings_, request.member, candidate_, results_);
    caller->start(request);
    busy_.emplace(request.number, std::move(caller));
  } catch (const std::exception& error) {
    results_.push({{request, Answer::Outcome::kSilent}, error.what()});
  }
}

std::vector<Answer> EtcdRequests::takeAnswers() {
  std::vector<Answer> answers;
  for (Result& result : results_.takeAll()) {
    const election::Request& request = result.answer.request;
    if (auto done = busy_.extract(request.number);
        done && idle_.count(request.member) < kMostIdleCallers) {
      idle_.emplace(request.member, std::move(done.mapped()));
    }
    report(result);
    answers.push_back(std::move(result.answer));
  }
  return answers;
}

// Once for each outage, and for each new refusal. One member that is away is no outage, and a
// lease that another standby has revoked first is no problem.
void EtcdRequests::report(const Result& result) {
  const Answer& answer = result.answer;
  failuresInARow_ = answer.outcome == Answer::Outcome::kSilent ? failuresInARow_ + 1 : 0;
  const bool isNewRefusal = answer.outcome == Answer::Outcome::kRefused &&
                            answer.request.kind != election::Request::Kind::kRevoke &&
                            std::exchange(lastRefusal_, result.problem) != result.problem;
  if (isNewRefusal || failuresInARow_ == settings_->getMembers().size()) {
    log(Level::kWarning, "election", result.problem);
  }
}

}  // namespace heddle
