#pragma once

#include <array>

#include "actors/core/transitions.hpp"
#include "actors/manager/outbox.hpp"
#include "actors/manager/state/journal.hpp"
#include "actors/policy/calendar/calendar.hpp"

namespace heddle::manager {

using EntryState = wire::CalendarEntry::State;

enum class EntryEvent : uint8_t {
  kBegin,
  kEnd,  // Its time is over, it is cancelled, or it has no node left.
};

inline constexpr auto kEntryTransitions = std::to_array<Transition<EntryState, EntryEvent>>({
    {EntryState::PLANNED, EntryEvent::kBegin, EntryState::ACTIVE},
    {EntryState::PLANNED, EntryEvent::kEnd, EntryState::ENDED},
    {EntryState::ACTIVE, EntryEvent::kEnd, EntryState::ENDED},
});

// The entries of the calendar that have not ended. Each change is stored, and told to the
// scheduler.
class CalendarTable {
public:
  CalendarTable(Journal& journal, Outbox& outbox) : journal_(journal), outbox_(outbox) {}

  // False if the record is not the calendar's.
  bool load(wire::Record::Reader record);
  void announceAll();

  [[nodiscard]] const Bookings& all() const { return entries_; }
  [[nodiscard]] uint32_t lastNumber() const { return lastNumber_; }

  // Adds an entry with the next number, or gives one other parts.
  void put(const Booking& entry);
  // False, with no change, if there is no such entry, or the event means nothing in its state.
  bool apply(uint32_t number, EntryEvent event);

private:
  void announce(const Booking& entry);

  Journal& journal_;
  Outbox& outbox_;
  Bookings entries_;
  uint32_t lastNumber_ = 0;
};

}  // namespace heddle::manager
