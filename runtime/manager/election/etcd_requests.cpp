#include "runtime/manager/election/etcd_requests.hpp"

#include <algorithm>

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
constexpr size_t kMostIdleClients = 3;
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

void ask(Etcd& etcd, const std::string& candidate, std::chrono::seconds lease, Answer& answer) {
  using Kind = election::Request::Kind;
  const election::Request& request = answer.request;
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
}

}  // namespace

std::string textOf(const election::Holder& holder) {
  return fmt::format("{}{}{}", holder.name, kLeaseMark, holder.lease);
}

EtcdRequests::EtcdRequests(const EtcdSettings& settings, std::string candidate)
    : candidate_(std::move(candidate)),
      answerTime_(std::clamp(std::chrono::seconds(settings->getLeaseSeconds() - 1),
                             kShortestAnswerTime, kLongestAnswerTime)) {
  for (const auto address : settings->getMembers()) {
    members_.push_back({settings.with([&](auto out) { out.initMembers(1).set(0, address); })});
  }
}

void EtcdRequests::start(const election::Request& request) {
  try {
    if (threads_.size() >= kMostRequests) {
      throw Error("{} requests to etcd are unanswered; check its names and its load",
                  kMostRequests);
    }
    std::unique_ptr<Etcd> client;
    if (auto& idle = members_.at(request.member).idleClients; !idle.empty()) {
      client = std::move(idle.back());
      idle.pop_back();
    }
    threads_.try_emplace(request.number, [this, request, client = std::move(client)]() mutable {
      results_.push(carryOut(request, std::move(client)));
    });
  } catch (const std::exception& error) {
    results_.push({{request, Answer::Outcome::kSilent}, error.what()});
  }
}

// On the request's own thread, which reads only what never changes.
EtcdRequests::Result EtcdRequests::carryOut(const election::Request& request,
                                            std::unique_ptr<Etcd> client) const {
  const EtcdSettings& settings = members_.at(request.member).settings;
  Result result{{request}, "", std::move(client)};
  try {
    if (!result.client) {
      result.client = std::make_unique<Etcd>(settings, answerTime_, std::chrono::milliseconds(0));
    }
    ask(*result.client, candidate_, std::chrono::seconds(settings->getLeaseSeconds()),
        result.answer);
  } catch (const Error& error) {
    result.answer.outcome = Answer::Outcome::kRefused;
    result.problem = error.what();
  } catch (const std::exception& error) {
    result.answer.outcome = Answer::Outcome::kSilent;
    result.problem = error.what();
  }
  return result;
}

std::vector<Answer> EtcdRequests::takeAnswers() {
  std::vector<Answer> answers;
  for (Result& result : results_.takeAll()) {
    threads_.erase(result.answer.request.number);
    report(result);
    if (auto& idle = members_.at(result.answer.request.member).idleClients;
        result.client && idle.size() < kMostIdleClients) {
      idle.push_back(std::move(result.client));
    }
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
  if (isNewRefusal || failuresInARow_ == members_.size()) {
    log(Level::kWarning, "election", result.problem);
  }
}

}  // namespace heddle
