#include "runtime/os/logging.hpp"

#include <spdlog/sinks/ringbuffer_sink.h>
#include <spdlog/sinks/rotating_file_sink.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>

#include "actors/model/limits.hpp"
#include "actors/model/text.hpp"

namespace heddle {
namespace {

constexpr const char* kDaemonLogger = "daemon";
constexpr size_t kLogFileBytes = 16 * limits::kMib;
constexpr size_t kOldLogFiles = 3;
constexpr size_t kRecentLines = 1000;

using RecentLines = spdlog::sinks::ringbuffer_sink_mt;

}  // namespace

void startLogging(const std::string& level, const Path& file) {
  const auto logger =
      file.empty() ? spdlog::stderr_logger_mt(kDaemonLogger)
                   : spdlog::rotating_logger_mt(kDaemonLogger, file, kLogFileBytes, kOldLogFiles);
  logger->sinks().push_back(std::make_shared<RecentLines>(kRecentLines));
  logger->set_pattern("%Y-%m-%dT%H:%M:%S.%eZ %-7l %v", spdlog::pattern_time_type::utc);
  logger->set_level(spdlog::level::from_str(level));
  logger->flush_on(spdlog::level::debug);
}

void log(Level level, std::string_view source, std::string_view text) {
  constexpr std::array kLevels{spdlog::level::debug, spdlog::level::info, spdlog::level::warn,
                               spdlog::level::err};
  if (const auto logger = spdlog::get(kDaemonLogger)) {
    logger->log(kLevels.at(static_cast<size_t>(level)), "{}: {}", source, printable(text));
  } else if (level >= Level::kWarning) {
    std::ignore = writeAll(STDERR_FILENO, fmt::format("{}: {}\n", source, printable(text)));
  }
}

std::vector<std::string> recentLogLines() {
  return dynamic_cast<RecentLines&>(*spdlog::get(kDaemonLogger)->sinks().back()).last_formatted();
}

}  // namespace heddle
