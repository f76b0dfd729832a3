#include "actors/manager/state/apps/history.hpp"

#include <algorithm>

namespace heddle::manager {
namespace {

// Whatever the retention, a client has this long to collect its result or repeat its submit.
constexpr uint64_t kShortestStayMs = 10ULL * 60 * 1000;

}  // namespace

void History::add(const App& finished) {
  finished_.emplace(std::pair(finished.finishedAt, finished.id.number), finished.containersEnded);
  containers_ += finished.containersEnded;
}

std::optional<uint32_t> History::takeExpired(wire::Config::Reader config, uint64_t now) {
  if (finished_.empty()) {
    return std::nullopt;
  }
  const auto retention = config.getHistory();
  const auto [finishedAt, number] = finished_.begin()->first;
  const bool tooMuch =
      finished_.size() > retention.getApplications() || containers_ > retention.getContainers();
  const uint64_t stayMs =
      std::max<uint64_t>(kShortestStayMs, tooMuch ? 0 : uint64_t{retention.getAgeSeconds()} * 1000);
  if (now < finishedAt + stayMs) {
    return std::nullopt;
  }
  containers_ -= finished_.extract(finished_.begin()).mapped();
  return number;
}

}  // namespace heddle::manager
