#include "actors/appmaster/sdk/task_matcher.hpp"

#include <utility>

namespace heddle {

namespace {

Owned<wire::Ask> kindOf(const Task& task, uint64_t gang) {
  return Owned<wire::Ask>::build([&](wire::Ask::Builder out) {
    out.setPriority(task.priority);
    out.setRequestId(gang);  // Keeps gangs apart, until the real id is known.
    task.size.write(out.initSize());
    out.setRelax(!task.strict);
    out.setLabel(task.label);
    out.setTimeLimitMs(task.timeLimit.count());
    out.setGang(gang != 0);
    if (!task.group.name.empty()) {
      task.group.write(out.initGroup());
    }
  });
}

}  // namespace

uint64_t TaskMatcher::add(Task task, const std::set<std::string>& nearby, uint64_t gang) {
  const auto kind = kindOf(task, gang);
  const auto [request, isNew] = requestIds_.emplace(kind.bytes(), nextRequestId_);
  if (isNew) {
    kinds_.emplace(nextRequestId_++, kind);
  }
  std::set<std::string> racks = task.strict ? std::set<std::string>() : nearby;
  racks.insert(task.racks.begin(), task.racks.end());
  std::vector<Place> places{{request->second, Level::ANY, ""}};
  for (const std::string& rack : racks) {
    places.emplace_back(request->second, Level::RACK, rack);
  }
  for (const std::string& host : std::set(task.hosts.begin(), task.hosts.end())) {
    places.emplace_back(request->second, Level::HOST, host);
  }
  const uint64_t ticket = ++lastTicket_;
  for (const Place& place : places) {
    ticketsByPlace_[place].insert(ticket);
    changed_.insert(place);
  }
  ticketsByTask_.emplace(task.id, ticket);
  waiting_.emplace(ticket, Waiting{std::move(task), std::move(places)});
  return ticket;
}

const Task* TaskMatcher::find(uint64_t ticket) const {
  const auto found = waiting_.find(ticket);
  return found == waiting_.end() ? nullptr : &found->second.task;
}

std::optional<Task> TaskMatcher::take(uint64_t ticket) {
  return waiting_.contains(ticket) ? std::optional(remove(ticket)) : std::nullopt;
}

std::vector<Task> TaskMatcher::takeAll(uint64_t requestId) {
  std::vector<Task> tasks;
  for (const Place all{requestId, Level::ANY, ""}; ticketsByPlace_.contains(all);) {
    tasks.push_back(remove(*ticketsByPlace_.at(all).begin()));
  }
  return tasks;
}

void TaskMatcher::cancel(uint64_t taskId) {
  for (auto entry = ticketsByTask_.lower_bound({taskId, 0});
       entry != ticketsByTask_.end() && entry->first == taskId;) {
    remove((entry++)->second);
  }
}

std::optional<Task> TaskMatcher::match(wire::Container::Reader granted, const std::string& rack) {
  const uint64_t request = granted.getRequestId();
  if (!kinds_.contains(request)) {
    return std::nullopt;
  }
  const std::array<Place, 3> nearestFirst{Place{request, Level::HOST, str(granted.getNode())},
                                          Place{request, Level::RACK, rack},
                                          Place{request, Level::ANY, ""}};
  std::optional<Task> task;
  for (const Place& place : nearestFirst) {
    const auto tickets = ticketsByPlace_.find(place);
    if (tickets == ticketsByPlace_.end()) {
      continue;
    }
    changed_.insert(place);  // The scheduler may have counted the grant here.
    if (!task && (kinds_.at(request)->getRelax() || std::get<Level>(place) != Level::ANY)) {
      task = remove(*tickets->second.begin());
    }
  }
  return task;
}

Task TaskMatcher::remove(uint64_t ticket) {
  auto entry = waiting_.extract(ticket);
  for (const Place& place : entry.mapped().places) {
    const auto tickets = ticketsByPlace_.find(place);
    tickets->second.erase(ticket);
    if (tickets->second.empty()) {
      ticketsByPlace_.erase(tickets);
    }
    changed_.insert(place);
  }
  ticketsByTask_.erase({entry.mapped().task.id, ticket});
  return std::move(entry.mapped().task);
}

std::vector<Owned<wire::Ask>> TaskMatcher::takeChangedAsks() {
  std::vector<Owned<wire::Ask>> asks;
  asks.reserve(changed_.size());
  for (const Place& place : changed_) {
    asks.push_back(kinds_.at(std::get<0>(place)).with([&](wire::Ask::Builder out) {
      const auto& [request, level, name] = place;
      const auto tickets = ticketsByPlace_.find(place);
      out.setRequestId(request);
      out.setCount(tickets == ticketsByPlace_.end() ? 0 : tickets->second.size());
      out.setRelax(out.getRelax() || level != Level::ANY);
      if (level == Level::HOST) {
        out.getLocation().setHost(name);
      } else if (level == Level::RACK) {
        out.getLocation().setRack(name);
      }
    }));
  }
  for (const Place& place : std::exchange(changed_, {})) {
    const auto kind = kinds_.find(std::get<0>(place));
    if (kind != kinds_.end() && !ticketsByPlace_.contains({kind->first, Level::ANY, ""})) {
      requestIds_.erase(std::string(kind->second.bytes()));
      kinds_.erase(kind);
    }
  }
  // Hosts and racks before the total, so that the scheduler never sees a total without them.
  std::ranges::reverse(asks);
  return asks;
}

void TaskMatcher::markAllChanged() {
  for (const auto& [place, tickets] : ticketsByPlace_) {
    changed_.insert(place);
  }
}

void TaskMatcher::markChangedAt(const std::string& host, const std::string& rack) {
  for (const auto& [request, kind] : kinds_) {
    for (const Place& place : {Place{request, Level::HOST, host}, {request, Level::RACK, rack}}) {
      if (ticketsByPlace_.contains(place)) {
        changed_.insert(place);
      }
    }
  }
}

}  // namespace heddle
