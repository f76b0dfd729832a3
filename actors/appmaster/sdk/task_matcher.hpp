#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "actors/appmaster/ask_table.hpp"
#include "actors/appmaster/sdk/master.hpp"
#include "actors/model/ids.hpp"
#include "actors/model/owned.hpp"
#include "actors/model/resources.hpp"

namespace heddle {

// Keeps an SDK master's waiting tasks in an ask table. Tasks that are alike but for their places
// are of one kind, and share a request id.
class TaskMatcher {
public:
  // `nearby` are the racks of the task's hosts. Tasks with one `gang`, if it is not zero, form a
  // gang. Returns the task's ticket, which is never reused.
  uint64_t add(Task task, const std::set<std::string>& nearby, uint64_t gang = 0);
  // Null, or nothing, if it no longer waits.
  [[nodiscard]] const Task* find(uint64_t ticket) const;
  std::optional<Task> take(uint64_t ticket);
  std::vector<Task> takeAll(const RequestKey& request);
  void cancel(uint64_t taskId);

  // Nothing if the grant is surplus.
  std::optional<Task> match(wire::Container::Reader granted, const std::string& rack);

  // The asks whose counts the manager may have wrong.
  std::vector<Owned<wire::Ask>> takeChangedAsks();
  void markChanged(uint64_t ticket);
  void markAllChanged() { asks_.markAllStale(); }
  void markChangedAt(const GrantSite& site) { asks_.markStaleAt(site); }

  [[nodiscard]] size_t kinds() const { return kinds_.size(); }

private:
  struct Kind {
    RequestKey request;
    size_t waiting = 0;
  };
  using Kinds = std::map<std::string, Kind>;  // By the bytes of the ask, before it has an id.

  struct Waiting {
    Task task;
    Kinds::iterator kind;
  };

  // For a task that the ask table no longer has.
  Task forget(uint64_t ticket);

  AskTable asks_;
  Kinds kinds_;
  std::set<std::string> emptiedKinds_;  // Kept until the manager has been told.
  uint64_t nextRequestId_ = 0;
  uint64_t lastTicket_ = 0;
  std::map<uint64_t, Waiting> waiting_;  // By ticket.
  std::set<std::pair<uint64_t, uint64_t>> ticketsByTask_;
};

}  // namespace heddle
