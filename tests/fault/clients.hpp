#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "runtime/sim/cluster.hpp"

namespace heddle::explorer {

using Who = wire::Identity::Reader;
using OnAnswer = std::function<void(Received)>;

// A client's process, and whom the manager takes it for.
struct User {
  std::string process;
  Owned<wire::Identity> identity;

  // Of root, who is an admin; alice (dev); bob (dev, ops); carol; and viewer, who may only read.
  static User named(const std::string& name);
};

// The explorer's users. Each one's process starts with its first request.
class Clients {
public:
  explicit Clients(sim::Cluster& cluster) : cluster_(cluster) {}

  void ask(const User& user, const std::function<void(Draft)>& request, OnAnswer onAnswer = {});

  // Ends the process, and forgets what it has asked.
  void disconnect(const std::string& process);
  void disconnectAll();

  // The manager has received a call. Its answer must pass `tests` unless it is received again,
  // since there is then no telling which time was answered.
  void onReceived(uint32_t call, std::vector<OnAnswer> tests);

  // For when the manager that received the calls is no longer followed.
  void dropTests();

  [[nodiscard]] size_t unanswered() const { return calls_.size(); }
  [[nodiscard]] size_t unanswered(const User& user) const;

private:
  struct Call {
    std::string process;
    OnAnswer onAnswer;
    std::vector<OnAnswer> tests{};
    bool received = false;
  };

  void onAnswer(Received answer);

  sim::Cluster& cluster_;
  std::map<std::string, std::shared_ptr<sim::Process>> processes_;
  std::map<uint32_t, Call> calls_;
  uint32_t lastCall_ = 0;
};

}  // namespace heddle::explorer
