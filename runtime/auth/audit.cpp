#include "runtime/auth/audit.hpp"

#include <fmt/chrono.h>
#include <nlohmann/json.hpp>
#include <spdlog/logger.h>
#include <spdlog/sinks/rotating_file_sink.h>

#include "actors/model/limits.hpp"
#include "actors/model/text.hpp"
#include "runtime/net/event_loop.hpp"

namespace heddle {
namespace {

constexpr size_t kAuditFileBytes = 64 * limits::kMib;
constexpr size_t kOldAuditFiles = 9;

}  // namespace

AuditLog::AuditLog(const Path& file)
    : lines_(std::make_shared<spdlog::logger>(
          "audit", std::make_shared<spdlog::sinks::rotating_file_sink_st>(file, kAuditFileBytes,
                                                                          kOldAuditFiles))) {
  lines_->set_pattern("%v");
  lines_->flush_on(spdlog::level::info);
}

void AuditLog::record(wire::AuditEvent::Reader event) const {
  const auto who = event.getWho();
  const uint64_t now = wallClockMs();
  const nlohmann::ordered_json line{
      {"time",
       fmt::format("{:%FT%T}.{:03}Z", fmt::gmtime(static_cast<time_t>(now / 1000)), now % 1000)},
      {"event", str(event.getEvent())},
      {"who", str(who.getName())},
      {"role", who.hasName() ? nameOf(who.getRole()) : ""},
      {"credential", str(who.getSerial())},
      {"from", str(who.getOrigin())},
      {"what", str(event.getSubject())},
      {"detail", str(event.getDetail())}};
  lines_->info(line.dump(-1, ' ', true, nlohmann::json::error_handler_t::replace));
}

}  // namespace heddle
