#pragma once

#include <string>
#include <vector>

#include "runtime/client/client.hpp"
#include "runtime/client/connection/wire_client.hpp"

// Listings that the manager narrows down, and sends a page at a time.
namespace heddle {

// Oldest first.
std::vector<AppReport> appsMatching(WireClient& client, const AppFilter& filter);

// The live ones, with the GPUs and the use of those whose details the caller may see.
std::vector<Report> containersOnNode(WireClient& client, const std::string& node);

}  // namespace heddle
