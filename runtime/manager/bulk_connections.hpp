#pragma once

#include <map>

#include "runtime/auth/arrival.hpp"
#include "runtime/net/calls.hpp"

namespace heddle {

// The bulk connections on which nodes answer for their containers. Each costs a TLS session, so
// only the first nodes keep one. The others are told to open theirs when there is a question.
class BulkConnections {
public:
  explicit BulkConnections(EventLoop& loop) : loop_(loop) {}

  // Notes the connection of a node's agent, under a number of its own, and then its end.
  void track(const std::string& name, uint64_t number, ConnectionControl control);
  void untrack(const std::string& name, uint64_t number);

  void hear(const std::string& name, Connection& bulk, const Message& message);
  void closed(const std::string& name, const Connection& bulk);

  // Broken if the node is away.
  kj::Promise<Message> ask(const std::string& name, const Message& request);

private:
  struct Node {
    bool keepsBulk = false;
    ConnectionControl control{};
    uint64_t controlNumber = 0;
    Connection* bulk = nullptr;
    bool bulkRequested = false;
    bool takesChannels = false;  // On `bulk`.
    bool askedSinceBeat = false;
    Calls calls{};

    void send(const Message& request);
    void requestBulk();
    void dropBulk(const std::string& why);
  };

  Node& named(const std::string& name);
  // Fails the node's calls and drops its row, if it has no connection left.
  void forgetIfAway(const std::string& name);

  EventLoop& loop_;
  std::map<std::string, Node> nodes_;
  size_t keepingBulk_ = 0;  // How many of those have `keepsBulk`.
};

}  // namespace heddle
