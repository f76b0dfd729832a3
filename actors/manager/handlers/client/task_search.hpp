#pragma once

#include "actors/manager/handlers/client/request.hpp"

namespace heddle::manager {

// Answers with one page of a batch's tasks as they are now, after as many reads of the store as
// that takes. Throws Error to refuse.
void findTasks(const Request& request, wire::FindTasks::Reader query);

}  // namespace heddle::manager
