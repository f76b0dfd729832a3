#pragma once

#include <string>

#include "runtime/client/connection/wire_client.hpp"

namespace heddle {

// The id of the application's container that ends in this number. Text that is no number is
// returned as it is. Throws Error unless exactly one container has the number.
std::string containerNamedBy(WireClient& client, const AppId& app, const std::string& text);

}  // namespace heddle
