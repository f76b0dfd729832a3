#pragma once

#include "runtime/net/calls.hpp"
#include "runtime/store/inputs.hpp"

namespace heddle {

// The manager's end of every bulk connection. It passes log requests from users to nodes, and
// writes uploads to disk, without touching a mailbox. Readers pull, so a slow one costs nothing.
class Relay {
public:
  Relay(EventLoop& loop, const Path& managerFolder) : loop_(loop), inputs_(managerFolder) {}

  kj::Promise<void> serve(kj::Own<Connection> connection, const Owned<wire::Identity>& who);

private:
  struct NodeLink;
  struct UserLink;

  kj::Promise<void> serveNode(kj::Own<Connection> connection, const std::string& name);
  kj::Promise<void> serveUser(kj::Own<Connection> connection, const Owned<wire::Identity>& who);
  kj::Promise<Message> answer(UserLink& user, const Message& request);
  kj::Promise<Message> readLog(const Message& request);

  EventLoop& loop_;
  Inputs inputs_;
  std::map<std::string, NodeLink*> nodes_;
};

}  // namespace heddle
