#pragma once

#include <map>
#include <string_view>
#include <vector>

#include "actors/policy/calendar/calendar.hpp"

// Fits an entry into the calendar, for the manager and `heddle simulate` alike. An amount becomes
// parts of particular nodes, so the scheduler need only keep each node's own entries.
namespace heddle {

struct BookableNode {
  std::string_view label{};
  std::string_view onlyUser{};
  Resources capacity{};
  bool inService = true;  // It is expected to take work.
  size_t containers = 0;
};
using BookableNodes = std::map<std::string_view, BookableNode>;

// The sound entry with its parts, and then each other entry whose amount it has moved to other
// nodes. Throws Error if it cannot be met beside them.
std::vector<Booking> planEntry(const Booking& wanted, const BookableNodes& nodes, Bookings entries);

// An entry of an amount, with other nodes in place of those that can no longer give their parts, as
// far as there are any.
Booking replanEntry(const Booking& entry, const BookableNodes& nodes, const Bookings& entries);

}  // namespace heddle
