#include "actors/manager/state/calendar_table.hpp"

#include "actors/model/store_keys.hpp"

namespace heddle::manager {

bool CalendarTable::load(wire::Record::Reader record) {
  if (record.isCalendarEntry()) {
    entries_[record.getCalendarEntry().getNumber()] = Booking(record.getCalendarEntry());
  } else if (record.isLastCalendarEntry()) {
    lastNumber_ = record.getLastCalendarEntry();
  }
  return record.isCalendarEntry() || record.isLastCalendarEntry();
}

void CalendarTable::announceAll() {
  for (const auto& [number, entry] : entries_) {
    announce(entry);
  }
}

void CalendarTable::announce(const Booking& entry) {
  outbox_.send(Address::kScheduler, [&](Draft out) { out.setScheduleEntry(*entry); });
}

void CalendarTable::put(const Booking& entry) {
  const uint32_t number = entry->getNumber();
  if (number > lastNumber_) {
    lastNumber_ = number;
    journal_.put(keys::kLastCalendarEntry, [&](auto out) { out.setLastCalendarEntry(number); });
  }
  journal_.put(keys::calendarEntry(number), [&](auto out) { out.setCalendarEntry(*entry); });
  announce(entries_[number] = entry);
}

bool CalendarTable::apply(uint32_t number, EntryEvent event) {
  const auto found = entries_.find(number);
  if (found == entries_.end()) {
    return false;
  }
  EntryState state = found->second->getState();
  if (!advance(kEntryTransitions, state, event)) {
    return false;
  }
  if (state != EntryState::ENDED) {
    put(found->second.with([&](auto out) { out.setState(state); }));
    return true;
  }
  entries_.erase(found);
  journal_.erase(keys::calendarEntry(number));
  outbox_.send(Address::kScheduler, [&](Draft out) { out.setCancelEntry(number); });
  return true;
}

}  // namespace heddle::manager
