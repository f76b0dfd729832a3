#pragma once

#include "runtime/auth/audit.hpp"
#include "runtime/host/task_loop.hpp"

namespace heddle {

// The audit log, for another thread than its own. Each promise is kept once the log has the event,
// and what the event tells of waits for that.
class RemoteAudit {
public:
  RemoteAudit(TaskLoop& tasks, Remote<AuditLog> log) : tasks_(tasks), log_(std::move(log)) {}

  kj::Promise<void> record(const Owned<wire::AuditEvent>& event) {
    return log_.run(tasks_, [event](AuditLog& log) -> kj::Promise<void> {
      log.record(*event);
      return kj::READY_NOW;
    });
  }

  kj::Promise<void> recordRefusal(wire::Identity::Reader who, const std::string& request,
                                  const std::string& reason) {
    return record(auditEvent(who, "refuse", request, reason));
  }

private:
  TaskLoop& tasks_;
  Remote<AuditLog> log_;
};

}  // namespace heddle
