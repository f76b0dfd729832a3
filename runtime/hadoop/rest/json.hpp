#pragma once

#include "runtime/http/json/report_json.hpp"

// Reports in the forms of YARN's ResourceManager REST API. `url` is the console's.
namespace heddle::http {

Json yarnSize(wire::Resources::Reader size);
Json yarnApp(wire::AppReport::Reader app, const std::string& url, uint64_t now);
Json yarnAttempts(wire::AppReport::Reader app, const std::string& url);
Json yarnNode(wire::NodeReport::Reader node, uint64_t now);
Json yarnMetrics(wire::Overview::Reader overview);
// As the Capacity Scheduler's, whatever the policy, and for the nodes that have no label.
Json yarnScheduler(capnp::List<wire::QueueReport>::Reader queues);
Json remoteException(unsigned status, const std::string& message);

}  // namespace heddle::http
