#pragma once

#include <chrono>
#include <map>
#include <memory>

#include "actors/model/message.hpp"
#include "runtime/os/files.hpp"

namespace spdlog {
class logger;
}

namespace heddle {

// Who did what, and from where: one JSON object on each line of a file that rotates. Anyone can
// cause refusals, so they are folded, and cannot crowd out the rest.
class AuditLog {
public:
  static constexpr std::chrono::minutes kFoldingTime{10};

  explicit AuditLog(Path file);

  // False for a refusal that was only counted.
  bool record(wire::AuditEvent::Reader event);
  bool recordRefusal(wire::Identity::Reader who, const std::string& request,
                     const std::string& reason) {
    return record(*auditEvent(who, "refuse", request, reason));
  }

  // Writes the counts, and begins anew. Call it every kFoldingTime, and at the end.
  void writeFolded();

private:
  struct Folded {
    Owned<wire::AuditEvent> event;
    uint64_t count = 0;  // Of those that have no line of their own.
  };

  struct Caller {
    std::map<std::string, Folded> refusals;  // By request and reason.
    Folded others;
  };

  bool fold(wire::AuditEvent::Reader refusal);
  void write(wire::AuditEvent::Reader event, uint64_t count);
  void open();

  Path file_;
  std::shared_ptr<spdlog::logger> lines_;
  ino_t inode_ = 0;
  std::map<std::string, Caller> callers_;
  size_t refusalsWritten_ = 0;
  Folded otherCallers_;
};

}  // namespace heddle
