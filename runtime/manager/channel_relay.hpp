#pragma once

#include <map>

#include "runtime/manager/bulk_connections.hpp"
#include "runtime/manager/remote_audit.hpp"

namespace heddle {

// The relay's part in channels: it checks who may enter a container, audits admins, and passes each
// step to the node. It keeps nothing that a channel needs.
class ChannelRelay {
public:
  ChannelRelay(BulkConnections& nodes, RemoteAudit& audit);

  // Throws Error for a step that is not allowed. The identity must outlast the promise.
  kj::Promise<Message> pass(wire::Identity::Reader who, const Message& request);

private:
  [[nodiscard]] bool couldBeOwner(wire::Identity::Reader who, std::string_view owner) const;

  BulkConnections& nodes_;
  RemoteAudit& audit_;
  std::string ownAccount_;
  std::map<std::string, size_t> unansweredBytes_;  // By user.
};

}  // namespace heddle
