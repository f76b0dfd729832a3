#pragma once

#include <functional>
#include <string>
#include <vector>

#include "runtime/client/client.hpp"
#include "runtime/client/connection/steering.hpp"
#include "runtime/client/connection/wire_client.hpp"

// Listings that the manager narrows down, and sends a page at a time.
namespace heddle {

// Calls the manager, and throws Error for a refusal.
using AskManager = std::function<Message(const FillRequest&)>;

// Oldest first. Throws Error if the filter names no queue that the manager knows.
std::vector<AppReport> appsMatching(WireClient& client, const AppFilter& filter);

// The unfinished applications of a user, of a queue and those below it, or of both.
std::vector<AppId> unfinishedAppsOf(const AskManager& ask, const std::string& user,
                                    const std::string& queue);

// Throws Error if there is no such node.
Owned<wire::NodeReport> nodeNamed(WireClient& client, const std::string& name);

// Someone who looks at what runs on a node.
struct NodeViewer {
  std::string user;
  AskManager ask;
  std::function<void(std::vector<Report>&)> addUsage;
};

// The live ones, with the GPUs and the use of those whose details the caller may see: all, or one
// page.
std::vector<Report> containersOnNode(WireClient& client, const std::string& node);
std::vector<Report> containersOnNodeAfter(const NodeViewer& viewer, const std::string& node,
                                          const ContainerId& after);
FillRequest nodeContainersRequest(const std::string& node, const ContainerId& after);

}  // namespace heddle
