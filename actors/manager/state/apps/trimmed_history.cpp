#include "actors/manager/state/apps/trimmed_history.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "actors/model/store_keys.hpp"
#include "actors/model/text.hpp"

namespace heddle::manager {

void TrimmedHistory::load(wire::TrimmedHistory::Reader stored) {
  notes_[str(stored.getUser())] = Owned<wire::TrimmedHistory>(stored);
  byTime_.emplace(stored.getAt(), str(stored.getUser()));
}

std::string TrimmedHistory::explain(const std::string& user, uint32_t number) const {
  const auto found = notes_.find(user);
  if (found == notes_.end()) {
    return "";
  }
  const auto note = *found->second;
  if (number < note.getFirstApp() || number > note.getLastApp()) {
    return "";
  }
  // Others' applications may lie between the first and the last that the user lost.
  if (number != note.getFirstApp() && number != note.getLastApp() &&
      note.getCount() <= note.getLastApp() - note.getFirstApp()) {
    return fmt::format(
        "whose it was is no longer known; it may be among the {} that {} lost, up to number {}, "
        "when the history was full ({}) and they held the most of it",
        counted(note.getCount(), "application"), user, note.getLastApp(), view(note.getSetting()));
  }
  return fmt::format(
      "the history was full ({}) and {} held the most of it, so they lost {}, up to number {}",
      view(note.getSetting()), user, counted(note.getCount(), "application"), note.getLastApp());
}

void TrimmedHistory::add(const std::string& user, uint32_t number, const char* setting,
                         uint64_t now) {
  const Owned<wire::TrimmedHistory> before = notes_[user];
  byTime_.erase({before->getAt(), user});
  load(*Owned<wire::TrimmedHistory>::build([&](auto out) {
    out.setUser(user);
    out.setFirstApp(before ? std::min(before->getFirstApp(), number) : number);
    out.setLastApp(std::max(before->getLastApp(), number));
    out.setCount(before->getCount() + 1);
    out.setSetting(setting);
    out.setAt(now);
  }));
  unsaved_.insert(user);
}

void TrimmedHistory::save(uint64_t ageMs, uint64_t now) {
  for (const std::string& user : std::exchange(unsaved_, {})) {
    journal_.put(keys::trimmedHistory(user),
                 [&](auto out) { out.setTrimmedHistory(*notes_.at(user)); });
  }
  while (!byTime_.empty() && byTime_.begin()->first + ageMs < now) {
    const std::string user = byTime_.extract(byTime_.begin()).value().second;
    notes_.erase(user);
    journal_.erase(keys::trimmedHistory(user));
  }
}

}  // namespace heddle::manager
