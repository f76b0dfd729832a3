#pragma once

#include <map>
#include <memory>
#include <vector>

#include "actors/election/candidate.hpp"
#include "runtime/host/inbox.hpp"
#include "runtime/store/etcd/etcd.hpp"

namespace heddle {

// What the leader's key holds: "NAME lease=NUMBER".
std::string textOf(const election::Holder& holder);

// Carries out a candidate's requests. etcd's client blocks, so each request that is under way has
// a thread, and a member that hangs holds up no other. Destroying this waits for those requests.
class EtcdRequests {
public:
  EtcdRequests(EtcdSettings settings, std::string candidate);
  EtcdRequests(const EtcdRequests&) = delete;
  EtcdRequests& operator=(const EtcdRequests&) = delete;
  ~EtcdRequests();

  // Every request gets one answer.
  void start(const election::Request& request);
  std::vector<election::Answer> takeAnswers();
  // Readable when there are answers to take.
  [[nodiscard]] int descriptor() const { return results_.descriptor(); }

private:
  class Caller;
  struct Result {
    election::Answer answer;
    std::string problem{};
  };

  void report(const Result& result);

  EtcdSettings settings_;
  std::string candidate_;
  size_t failuresInARow_ = 0;
  std::string lastRefusal_;
  Inbox<Result> results_;
  std::multimap<size_t, std::unique_ptr<Caller>> idle_;  // By member.
  std::map<uint64_t, std::unique_ptr<Caller>> busy_;     // By the number of the request.
};

}  // namespace heddle
