#pragma once

#include "runtime/auth/gate.hpp"
#include "runtime/host/supervisor.hpp"
#include "runtime/manager/relay.hpp"

namespace heddle {

// The relay on a thread of its own, where a slow disk holds up no heartbeat. Every call is for the
// owner's thread.
class RelayThread {
public:
  // The log and the supervisor are used only on the owner's thread, and must outlast its loop's
  // run.
  RelayThread(TaskLoop& owner, const Path& folder, bool takesUploads,
              const Owned<wire::Config>& config, AuditLog& audit, Supervisor& supervisor);

  Gate::Admitted serve(const Gate::Entrant& entrant);
  // Lets the relay ask a node's agent for a bulk connection, for as long as this one is served.
  void track(const std::string& node, Gate::Admitted& agent);

  void configure(const Owned<wire::Config>& config);
  void dropUpload(const std::string& input);

private:
  TaskLoop& owner_;
  LoopThread thread_;
  Remote<Relay> relay_;
  uint64_t agentsTracked_ = 0;
};

}  // namespace heddle
