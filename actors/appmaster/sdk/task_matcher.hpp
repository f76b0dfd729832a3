#pragma once

#include <optional>
#include <set>
#include <tuple>

#include "actors/appmaster/sdk/master.hpp"

namespace heddle {

// Turns waiting tasks into asks, and grants back into tasks. Tasks that are alike but for their
// places share a request id, and a grant goes to the nearest of them, oldest first.
class TaskMatcher {
public:
  // `nearby` are the racks of the task's hosts. Tasks with one `gang`, if it is not zero, form a
  // gang. Returns the task's ticket, which is never reused.
  uint64_t add(Task task, const std::set<std::string>& nearby, uint64_t gang = 0);
  // Null, or nothing, if it no longer waits.
  [[nodiscard]] const Task* find(uint64_t ticket) const;
  std::optional<Task> take(uint64_t ticket);
  std::vector<Task> takeAll(uint64_t requestId);
  void cancel(uint64_t taskId);

  // Nothing if the grant is surplus.
  std::optional<Task> match(wire::Container::Reader granted, const std::string& rack);

  // The asks whose counts the manager may have wrong.
  std::vector<Owned<wire::Ask>> takeChangedAsks();
  void markAllChanged();
  // For a node that is new to its rack. The scheduler ignores asks for places that it does not
  // know.
  void markChangedAt(const std::string& host, const std::string& rack);

  // How many kinds of task it remembers.
  [[nodiscard]] size_t kinds() const { return kinds_.size(); }

private:
  using Level = wire::Ask::Location::Which;
  using Place = std::tuple<uint64_t, Level, std::string>;  // Request id, level, name.

  struct Waiting {
    Task task;
    std::vector<Place> places;
  };

  Task remove(uint64_t ticket);

  std::map<std::string, uint64_t> requestIds_;  // By the bytes of the ask.
  std::map<uint64_t, Owned<wire::Ask>> kinds_;  // By request id, while any task of the kind waits.
  uint64_t nextRequestId_ = 0;
  uint64_t lastTicket_ = 0;
  std::map<uint64_t, Waiting> waiting_;
  std::set<std::pair<uint64_t, uint64_t>> ticketsByTask_;
  std::map<Place, std::set<uint64_t>> ticketsByPlace_;
  std::set<Place> changed_;
};

}  // namespace heddle
