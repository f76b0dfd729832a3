#include "actors/scheduler/placement/asks.hpp"

#include <algorithm>
#include <utility>

#include "actors/scheduler/placement/node_search.hpp"
#include "actors/scheduler/queues/accounting.hpp"
#include "actors/scheduler/queues/blocking.hpp"

namespace heddle::scheduler {
namespace {

template <class Where>
void setPreference(Ask& ask, Where* location, wire::Ask::Reader wanted,
                   absl::btree_map<uint32_t, Ask::Preference>& locations,
                   std::vector<Where*>& untried) {
  if (location == nullptr) {
    return;
  }
  if (wanted.getCount() == 0) {
    locations.erase(location->number);
    return;
  }
  const auto [entry, isNew] = locations.try_emplace(location->number, Ask::Preference{location});
  if (isNew) {
    addToWaitList(location->namedBy, ask);
  }
  if (isNew ||
      (entry->second.relax != wanted.getRelax() && std::exchange(entry->second.watched, false))) {
    untried.push_back(location);
  }
  entry->second.count = wanted.getCount();
  entry->second.relax = wanted.getRelax();
}

bool outranksHolder(const Ask& ask, const Ask& holder) {
  if (holder.owner == ask.owner) {
    return ask.request->key < holder.request->key;
  }
  const App& app = *ask.owner->app;
  const App& other = *holder.owner->app;
  return app.precedence != other.precedence
             ? app.precedence > other.precedence
             : holder.owner->user == ask.owner->user && app.priority > other.priority;
}

void dropReservationsBehind(const Ask& ask, Ledger& ledger) {
  const auto& reservations = leafOf(ask).reservations;
  for (size_t index = reservations.size(); ask.owner->app->running && index-- > 0;) {
    const Ask& holder = *reservations[index]->ask;
    if (outranksHolder(ask, holder)) {
      ledger.drop(*reservations[index]);
    }
  }
}

}  // namespace

void updateAsk(Ask& ask, wire::Ask::Reader wanted, Ledger& ledger, Millis now) {
  App& app = *ask.owner->app;
  const auto location = wanted.getLocation();
  const bool wasWaiting = ask.count > 0;
  app.askEntries -= ask.entries();
  if (location.isHost()) {
    setPreference(ask, ledger.findNode(view(location.getHost())), wanted, ask.hosts,
                  ask.untriedHosts);
  } else if (location.isRack()) {
    setPreference(ask, ledger.findRack(view(location.getRack())), wanted, ask.racks,
                  ask.untriedRacks);
  } else {
    ask.count = wanted.getCount();
    ask.relax = wanted.getRelax();
  }
  app.askEntries += ask.entries();
  for (size_t index = ask.holds.size(); index-- > 0;) {
    Hold& hold = *ask.holds[index];
    const bool isOnBarredNode =
        !ask.request->group && std::ranges::any_of(hold.parts, [&](const auto& part) {
          return !meetsConstraints(ask, *part.node);
        });
    if (std::ssize(ask.holds) > ask.count || hold.count != ask.containersAtOnce() ||
        isOnBarredNode) {
      ledger.drop(hold);
    }
  }
  if (!wasWaiting && ask.count > 0) {
    ask.localityWaitSince = ask.askedAt = now;
    dropReservationsBehind(ask, ledger);
  }
  noteLocalityWait(ask);
  unblock(ask);
  updateOrDelete(ask);
}

void dropReservationsBehind(const App& app, Ledger& ledger) {
  for (const auto& [key, ask] : app.asks) {
    if (ask->count > 0) {
      dropReservationsBehind(*ask, ledger);
    }
  }
}

void setAvoided(App& app, const std::vector<std::string>& locations, Ledger& ledger) {
  if (absl::btree_set<std::string> avoided(locations.begin(), locations.end());
      avoided != app.avoided) {
    app.avoided = std::move(avoided);
    for (const auto& [key, ask] : app.asks) {
      ledger.dropHolds(*ask);
      retryLocations(*ask);
    }
  }
}

void removeAsks(App& app, Ledger& ledger) {
  for (const auto& [key, ask] : app.asks) {
    ledger.dropHolds(*ask);
    ask->count = 0;
    updateWaiting(*ask);
  }
  app.asks.clear();
  app.askEntries = 0;
}

void noteLocalityWait(const Ask& ask) {
  if (!ask.hosts.empty() || !ask.racks.empty()) {
    auto& latest = ask.owner->partition->localityWaitSince;
    latest = std::max(latest.value_or(ask.localityWaitSince), ask.localityWaitSince);
  }
}

void updateOrDelete(Ask& ask) {
  updateWaiting(ask);
  // A few empty asks are kept, since most applications soon ask for the same again.
  constexpr size_t kAsksKept = 4;
  if (ask.entries() == 0 && ask.owner->app->asks.size() > kAsksKept) {
    ask.owner->app->asks.erase(AskKey(ask.request->key));
  }
}

}  // namespace heddle::scheduler
