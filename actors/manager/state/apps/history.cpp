#include "actors/manager/state/apps/history.hpp"

#include "actors/model/store_keys.hpp"

namespace heddle::manager {
namespace {

// Whatever the retention, a client has this long to collect its result or repeat its submit.
constexpr uint64_t kShortestStayMs = 10ULL * 60 * 1000;

}  // namespace

History::History(Cluster& cluster) : cluster_(cluster) {
  for (const auto& [number, app] : cluster_.apps) {
    addSubmission(app);
    if (app.finished()) {
      addFinished(app);
    }
  }
}

App* History::findSubmission(const std::string& user, const std::string& key) {
  const auto found = submissions_.find({user, key});
  return found == submissions_.end() ? nullptr : &cluster_.apps.at(found->second);
}

void History::addSubmission(const App& app) {
  submissions_.emplace(std::pair(app.user, app.submitKey), app.id.number);
}

void History::addFinished(const App& app) {
  finished_.emplace(std::pair(app.finishedAt, app.id.number), app.containersEnded);
  containers_ += app.containersEnded;
  cluster_.totals.appsInHistory.add(app.state);
}

void History::prune() {
  const auto retention = cluster_.config->getHistory();
  const uint64_t now = cluster_.time().certain;
  while (!finished_.empty()) {
    const auto [finishedAt, number] = finished_.begin()->first;
    const bool tooMuch =
        finished_.size() > retention.getApplications() || containers_ > retention.getContainers();
    const uint64_t stayMs = std::max<uint64_t>(
        kShortestStayMs, tooMuch ? 0 : uint64_t{retention.getAgeSeconds()} * 1000);
    if (now < finishedAt + stayMs) {
      return;
    }
    containers_ -= finished_.extract(finished_.begin()).mapped();
    const auto app = cluster_.apps.extract(number);
    cluster_.totals.appsInHistory.add(app.mapped().state, -1);
    submissions_.erase({app.mapped().user, app.mapped().submitKey});
    cluster_.journal.erase(keys::app(number));
    cluster_.journal.erasePrefix(keys::history(number));
  }
}

}  // namespace heddle::manager
