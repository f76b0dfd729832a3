#pragma once

#include <map>
#include <memory>
#include <thread>
#include <vector>

#include "actors/election/candidate.hpp"
#include "runtime/host/inbox.hpp"
#include "runtime/store/etcd/etcd.hpp"

namespace heddle {

// What the leader's key holds: "NAME lease=NUMBER".
std::string textOf(const election::Holder& holder);

// Carries out a candidate's requests. etcd's client blocks, so each request has a thread, and a
// member that hangs holds up no other. Destroying this waits for those that are under way.
class EtcdRequests {
public:
  EtcdRequests(const EtcdSettings& settings, std::string candidate);

  // Every request gets one answer.
  void start(const election::Request& request);
  std::vector<election::Answer> takeAnswers();
  // Readable when there are answers to take.
  [[nodiscard]] int descriptor() const { return results_.descriptor(); }

private:
  struct Member {
    EtcdSettings settings;  // Naming it alone.
    std::vector<std::unique_ptr<Etcd>> idleClients{};
  };
  struct Result {
    election::Answer answer;
    std::string problem{};
    std::unique_ptr<Etcd> client{};
  };

  [[nodiscard]] Result carryOut(const election::Request& request,
                                std::unique_ptr<Etcd> client) const;
  void report(const Result& result);

  std::string candidate_;
  std::chrono::milliseconds answerTime_;
  std::vector<Member> members_;
  size_t failuresInARow_ = 0;
  std::string lastRefusal_;
  Inbox<Result> results_;
  std::map<uint64_t, std::jthread> threads_;  // By the number of the request.
};

}  // namespace heddle
