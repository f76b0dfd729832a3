#pragma once

#include <memory>

#include "actors/model/message.hpp"
#include "runtime/config/files.hpp"

namespace spdlog {
class logger;
}

namespace heddle {

// Who did what, and from where: one JSON object on each line of a file that rotates.
class AuditLog {
public:
  explicit AuditLog(const Path& file);

  void record(wire::AuditEvent::Reader event) const;
  void recordRefusal(wire::Identity::Reader who, const std::string& request,
                     const std::string& reason) const {
    record(*auditEvent(who, "refuse", request, reason));
  }

private:
  std::shared_ptr<spdlog::logger> lines_;
};

}  // namespace heddle
