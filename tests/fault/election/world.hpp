#pragma once

#include <deque>
#include <functional>

#include "tests/fault/election/etcd_model.hpp"
#include "tests/fault/plan.hpp"

namespace heddle::explorer {

// Real candidates around a model of etcd. It checks what must hold whatever goes wrong, and throws
// Error if that does not.
class ElectionWorld {
public:
  static constexpr size_t kMembers = 3;

  // One run of a manager's process.
  struct Manager {
    std::string name;
    election::Candidate candidate;
    int64_t clockRate;  // In thousandths.
    bool alive = true;
    bool cutOff = false;
    bool wronglyAccused = false;
    Duration pausedUntil{};
    Duration heldKeyAt{-1};                   // The last time that the key had its name.
    std::vector<Duration> confirmationsAt{};  // When each was asked for.
    std::optional<Duration> alarm{};
    size_t unanswered = 0;
  };

  // What the way to etcd is like for now.
  struct Weather {
    Duration longestDelay{2};  // Each way.
    int64_t mishapOdds = 0;    // Of a message that is lost or very late. Zero: none.
    std::optional<size_t> refusingMember{};
    std::optional<size_t> hangingMember{};
    bool isFull = false;
  };

  ElectionWorld(Dice& dice, bool trace);

  // It stands by afresh, as another Manager, when its term ends.
  Manager& start();
  void stop(Manager& manager);
  // Tells the others that its process has ended, whether it has or not.
  void accuse(Manager& manager);
  void askToConfirm(Manager& manager);
  // etcd answers nothing meanwhile.
  void electInEtcd(Duration time);

  void runFor(Duration time);
  std::vector<Manager*> living();
  // The one that holds the key and knows it, or null.
  Manager* leader();
  [[nodiscard]] Duration now() const { return now_; }
  void note(const std::string& what) const;

  Weather weather;

private:
  using Action = std::function<void()>;

  void after(Duration delay, Action action) { events_.emplace(now_ + delay, std::move(action)); }
  [[nodiscard]] election::Time clockOf(const Manager& manager) const;
  [[nodiscard]] bool maySpeak(const Manager& manager) const;
  void sweep();
  void step(Manager& manager, const Action& event);
  void send(Manager& manager, const election::Request& request);
  void travel(const Manager& manager, size_t member, Action arrive);
  void serve(Manager& manager, election::Answer answer,
             const std::function<void(const election::Answer&)>& reply);
  void check();

  Dice& dice_;
  bool trace_;
  Duration now_{};
  std::multimap<Duration, Action> events_;
  EtcdModel etcd_;
  Duration etcdElectedAt_{};
  std::deque<Manager> managers_;
};

}  // namespace heddle::explorer
