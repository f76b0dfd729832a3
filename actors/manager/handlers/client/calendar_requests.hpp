#pragma once

#include "actors/manager/handlers/client/request.hpp"

namespace heddle::manager {

void listCalendar(const Request& request, uint32_t after);
// These two are for a caller who is known to be an admin.
void bookEntry(const Request& request, wire::BookEntry::Reader booking);
void cancelEntry(const Request& request, uint32_t number);

}  // namespace heddle::manager
