#pragma once

#include "actors/manager/handlers/client/request.hpp"

namespace heddle::manager {

// Serves users, and those who hold a join token. It sorts each request by the rights that it
// needs, and turns an Error into a refusal.
class ClientHandler {
public:
  ClientHandler(Cluster& cluster, Lifecycles& lifecycles, Replies& replies)
      : cluster_(cluster), lifecycles_(lifecycles), replies_(replies) {}

  // False if the message was neither served nor refused: a heartbeat, or perhaps a master's.
  bool receive(Address from, Who who, Received message);

private:
  Cluster& cluster_;
  Lifecycles& lifecycles_;
  Replies& replies_;
};

}  // namespace heddle::manager
