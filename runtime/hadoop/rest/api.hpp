#pragma once

#include "runtime/http/settings.hpp"

namespace heddle::http {

// YARN's ResourceManager REST API.
ForeignApi yarnApi();

Reply submitAsYarn(Request& request);
std::string yarnLocation(const Request& request, wire::AppReport::Reader app);

}  // namespace heddle::http
