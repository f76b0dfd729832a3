#pragma once

#include "runtime/manager/bulk_connections.hpp"
#include "runtime/manager/channel_relay.hpp"
#include "runtime/manager/uploads.hpp"
#include "runtime/manager/viewer_check.hpp"

namespace heddle {

// The manager's end of every bulk connection. It passes stdin, channels and requests for logs and
// pages from users to nodes, and files from users to disk to nodes, without touching a mailbox.
// Readers pull, so a slow one costs nothing.
class Relay {
public:
  Relay(TaskLoop& tasks, const Path& folder, bool takesUploads, Owned<wire::Config> config,
        Remote<AuditLog> audit, Remote<Supervisor> manager);

  kj::Promise<void> serve(const OpenConnection& open, const Owned<wire::Identity>& who);
  BulkConnections& nodes() { return nodes_; }
  void configure(const Owned<wire::Config>& config) { config_ = config; }
  void dropUpload(const std::string& input);

private:
  struct Link;

  void receive(Link& link, const Message& message);
  kj::Promise<Message> answerUser(Link& user, const Message& request);
  kj::Promise<Message> offerStdin(Link& user, const Message& request);
  kj::Promise<Message> passPageStep(const Link& viewer, const Message& request);
  void reportSenderLeft(wire::Container::Reader container);
  [[nodiscard]] Message answerNode(const Message& request) const;
  kj::Promise<Message> askNode(Link& user, wire::Container::Reader container,
                               const Message& request);
  void holdUploads(Link& user, const std::string& submission);
  kj::Promise<void> keepTrimming();

  EventLoop& loop_;
  RemoteAudit audit_;
  bool takesUploads_;
  Owned<wire::Config> config_;  // In force.
  Remote<Supervisor> manager_;
  Inputs inputs_;
  Uploads uploads_;
  BulkConnections nodes_;
  ChannelRelay channels_{nodes_, audit_};
  Tasks tasks_;
};

}  // namespace heddle
