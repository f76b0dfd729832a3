#pragma once

#include <list>
#include <set>

#include "runtime/sim/timeline.hpp"

namespace heddle::sim {

class Process;

// Picks frames on their way between two processes. An empty name matches any.
struct Match {
  std::string from{};
  std::string to{};
  std::optional<wire::Message::Which> carrying{};  // One of the messages in the frame.
  int times = 1;
};

// Connections between simulated processes, and what can go wrong with them.
class Network {
public:
  explicit Network(Timeline& timeline) : timeline_(timeline) {}

  void drop(Match match) { rules_.push_back({std::move(match), Mishap::kDrop}); }
  void duplicate(Match match) { rules_.push_back({std::move(match), Mishap::kDuplicate}); }

  // Later frames wait behind a delayed one, and overtake a reordered one.
  void delay(Match match, Duration by) { rules_.push_back({std::move(match), Mishap::kDelay, by}); }
  void reorder(Match match, Duration by) {
    rules_.push_back({std::move(match), Mishap::kReorder, by});
  }

  // Nothing gets through, not even the news that a connection has closed.
  void cutOneWay(const std::string& from, const std::string& to) { cuts_.emplace(from, to); }
  void cut(const std::string& a, const std::string& b);
  void heal(const std::string& a, const std::string& b);

  // Ends every cut, and forgets the mishaps that have not happened yet.
  void healAll();

  // One direction of a connection.
  struct Wire {
    std::string from;
    std::string to;
    std::weak_ptr<Process> receiver;
    Address address;  // Of this connection, at the receiver.
    bool local;       // A Unix socket, which loses nothing.
    Duration busyUntil{0};
  };

  [[nodiscard]] bool reachable(const std::string& a, const std::string& b) const {
    return !cuts_.contains({a, b}) && !cuts_.contains({b, a});
  }

  // `unanswered` is called if the other end turns out to be gone, as TCP's reset would say.
  void carry(Wire& wire, const Message& frame, const std::function<void()>& unanswered);

private:
  enum class Mishap : uint8_t { kNone, kDrop, kDuplicate, kDelay, kReorder };

  struct Rule {
    Match match;
    Mishap mishap = Mishap::kNone;
    Duration by{0};
  };

  Rule takeRule(const Wire& wire, Received frame);

  Timeline& timeline_;
  std::list<Rule> rules_;
  std::set<std::pair<std::string, std::string>> cuts_;
};

}  // namespace heddle::sim
