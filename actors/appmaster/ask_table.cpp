#include "actors/appmaster/ask_table.hpp"

#include <algorithm>
#include <array>
#include <utility>

namespace heddle {

AskLocation AskLocation::of(wire::Ask::Reader ask) {
  const auto location = ask.getLocation();
  if (location.isHost()) {
    return host(view(location.getHost()));
  }
  return location.isRack() ? rack(view(location.getRack())) : AskLocation();
}

void AskLocation::write(wire::Ask::Builder out) const {
  switch (level) {
    case Level::kAny: out.getLocation().setAny(); break;
    case Level::kRack: out.getLocation().setRack(name); break;
    case Level::kHost: out.getLocation().setHost(name); break;
  }
}

template <class Edit>
void RequestAsks::editAt(const AskLocation& location, const Edit& edit) {
  if (location.level == AskLocation::Level::kAny) {
    edit(total_);
    return;
  }
  Count& count = places_.try_emplace(location, Count{.believed = kUnknown}).first->second;
  edit(count);
  if (count.isStale()) {
    stale_.insert(location);
  } else {
    stale_.erase(location);
  }
}

template <class Edit>
void RequestAsks::editPlacesOf(const GrantSite& site, const Edit& edit) {
  if (places_.empty()) {
    return;
  }
  for (const auto& location : {AskLocation::host(site.host), AskLocation::rack(site.rack)}) {
    if (places_.contains(location)) {
      editAt(location, edit);
    }
  }
}

void RequestAsks::addTasks(Ticket ticket, std::vector<AskLocation> preferred, uint32_t count) {
  total_.wanted += count;
  for (const AskLocation& location : preferred) {
    editAt(location, [&](Count& place) {
      place.wanted += count;
      place.tasks.insert(ticket);
    });
  }
  tasks_.emplace_hint(tasks_.end(), ticket, Tasks{count, std::move(preferred)});
}

void RequestAsks::removeTask(Ticket ticket) {
  const auto entry = tasks_.begin()->first == ticket ? tasks_.begin() : tasks_.find(ticket);
  const bool isLast = --entry->second.count == 0;
  --total_.wanted;
  for (const AskLocation& location : entry->second.preferred) {
    editAt(location, [&](Count& place) {
      --place.wanted;
      if (isLast) {
        place.tasks.erase(ticket);
      }
    });
  }
  if (isLast) {
    tasks_.erase(entry);
  }
}

std::optional<RequestAsks::Ticket> RequestAsks::firstTask() const {
  return tasks_.empty() ? std::nullopt : std::optional(tasks_.begin()->first);
}

std::optional<RequestAsks::Ticket> RequestAsks::match(const GrantSite& site) {
  std::optional<Ticket> nearest;
  total_.noteGrant();
  editPlacesOf(site, [&](Count& place) {
    place.noteGrant();
    if (!nearest && !place.tasks.empty()) {
      nearest = *place.tasks.begin();
    }
  });
  if (!nearest && runsAnywhere_) {
    nearest = firstTask();
  }
  if (nearest) {
    removeTask(*nearest);
  }
  return nearest;
}

void RequestAsks::set(const Owned<wire::Ask>& ask, uint32_t unseen) {
  editAt(AskLocation::of(*ask), [&](Count& count) {
    count = {ask->getCount() - std::min(ask->getCount(), unseen), kUnknown, ask};
  });
}

bool RequestAsks::countGrant(const GrantSite& site) {
  const int64_t taken = total_.wanted > 0 ? 1 : 0;
  const auto countOff = [&](Count& count) {
    count.noteGrant();
    count.wanted -= std::min(count.wanted, taken);
  };
  countOff(total_);
  editPlacesOf(site, countOff);
  return taken > 0;
}

void RequestAsks::askAgain(const GrantSite& site) {
  const auto raise = [](Count& count) { count.wanted += count.ask->getCount() > 0 ? 1 : 0; };
  raise(total_);
  editPlacesOf(site, raise);
}

void RequestAsks::markStale(const AskLocation& location) {
  if (location.level == AskLocation::Level::kAny || places_.contains(location)) {
    editAt(location, [](Count& count) { count.believed = kUnknown; });
  }
}

void RequestAsks::markAllStale() {
  if (total_.wanted > 0) {
    markStale({});
  }
  for (const auto& [location, place] : places_) {
    if (place.wanted > 0) {
      markStale(location);
    }
  }
}

void RequestAsks::restate(const Send& send) {
  while (!stale_.empty()) {
    const auto place = places_.find(stale_.extract(stale_.begin()).value());
    restate(place->first, place->second, send);
    if (place->second.isSpent()) {
      places_.erase(place);
    }
  }
  if (total_.isStale()) {
    restate({}, total_, send);
  }
}

void RequestAsks::restate(const AskLocation& location, Count& count, const Send& send) const {
  std::array<capnp::word, 64> scratch{};
  capnp::MallocMessageBuilder builder(kj::arrayPtr(scratch.data(), scratch.size()));
  builder.setRoot(count.ask ? *count.ask : *kind_);
  auto ask = builder.getRoot<wire::Ask>();
  ask.setCount(count.believed = count.wanted);
  if (!count.ask) {
    location.write(ask);
    ask.setRelax(runsAnywhere_ || location.level != AskLocation::Level::kAny);
  }
  send(ask.asReader());
}

bool RequestAsks::has(const AskLocation& location) const {
  return location.level == AskLocation::Level::kAny ? !total_.isSpent()
                                                    : places_.contains(location);
}

RequestAsks& AskTable::edit(const RequestKey& key, const Owned<wire::Ask>& kind) {
  edited_.insert(key);
  return requests_.try_emplace(key, kind).first->second;
}

const RequestAsks* AskTable::find(const RequestKey& key) const {
  const auto found = requests_.find(key);
  return found == requests_.end() ? nullptr : &found->second;
}

void AskTable::erase(const RequestKey& key) {
  requests_.erase(key);
  edited_.erase(key);
}

void AskTable::markStaleAt(const GrantSite& site) {
  for (auto& [key, request] : requests_) {
    request.markStale(AskLocation::host(site.host));
    request.markStale(AskLocation::rack(site.rack));
    if (request.isStale()) {
      edited_.insert(key);
    }
  }
}

void AskTable::markAllStale() {
  for (auto& [key, request] : requests_) {
    request.markAllStale();
    edited_.insert(key);
  }
}

void AskTable::restate(const RequestAsks::Send& send) {
  for (const RequestKey& key : std::exchange(edited_, {})) {
    const auto request = requests_.find(key);
    request->second.restate(send);
    if (request->second.size() == 0) {
      requests_.erase(request);
    }
  }
}

size_t AskTable::size() const {
  size_t asks = 0;
  for (const auto& [key, request] : requests_) {
    asks += request.size();
  }
  return asks;
}

}  // namespace heddle
