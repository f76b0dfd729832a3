#pragma once

#include "actors/manager/handlers/client/request.hpp"

namespace heddle::manager {

// Answers with one page of daily totals. Anyone may ask, as anyone may list applications.
void listUsage(const Request& request, wire::ListUsage::Reader wanted);

}  // namespace heddle::manager
