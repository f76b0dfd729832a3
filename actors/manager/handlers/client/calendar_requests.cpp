#include "actors/manager/handlers/client/calendar_requests.hpp"

#include <algorithm>
#include <string>
#include <vector>

#include "actors/manager/handlers/client/queue_lookup.hpp"
#include "actors/model/error.hpp"
#include "actors/model/limits.hpp"

namespace heddle::manager {
namespace {

void answerWithEntry(const Request& request, const Booking& entry) {
  const Booking shown = request.lifecycles.calendar.describe(entry);
  request.answer([&](Draft out) { out.setCalendarEntry(*shown); });
}

// A queue could not use what is beyond its maximum.
void requireQueueCouldUse(const Cluster& cluster, wire::CalendarEntry::Reader entry) {
  Resources total;
  for (const auto& [name, node] : cluster.nodes().all()) {
    if (node.spec->getLabel() == entry.getLabel()) {
      total += Resources::from(node.spec->getCapacity());
    }
  }
  const Policy& policy = cluster.policy();
  if (const Resources amount = policy.counted(Resources::from(entry.getAmount()));
      amount.fitsIn(total)) {
    policy.requireWithinMax(str(entry.getQueue()), view(entry.getLabel()), amount, total);
  }
}

}  // namespace

void listCalendar(const Request& request, uint32_t after) {
  const Bookings& all = request.cluster.calendar().all();
  std::vector<Booking> entries;
  size_t bytes = 0;
  for (auto row = all.upper_bound(after);
       row != all.end() && entries.size() < limits::kPageItems && bytes < limits::kPageBytes;
       ++row) {
    bytes += entries.emplace_back(request.lifecycles.calendar.describe(row->second)).bytes().size();
  }
  request.answer([&](Draft out) { copyInto(out.initCalendar(entries.size()), entries); });
}

void bookEntry(const Request& request, wire::BookEntry::Reader booking) {
  const auto asked = booking.getEntry();
  for (const auto& [number, entry] : request.cluster.calendar().all()) {
    if (asked.getKey().size() > 0 && entry->getKey() == asked.getKey() &&
        entry->getBookedBy() == request.who.getName()) {
      answerWithEntry(request, entry);
      return;
    }
  }
  const uint64_t beginAt =
      asked.getBeginAt() != 0 ? asked.getBeginAt() : request.cluster.clock().bounds().earliest;
  const Booking wanted = Booking(asked).with([&](wire::CalendarEntry::Builder out) {
    out.setState(EntryState::PLANNED);
    out.setBeginAt(beginAt);
    if (booking.getLastsMs() != 0) {
      out.setEndAt(beginAt + std::min(booking.getLastsMs(), 2 * limits::kTimeLimitMs));
    }
    out.setBookedBy(request.user());
    out.setQueue(pathOfNamedQueue(request.cluster, view(asked.getQueue())));
    out.disownShortfall();
  });
  requireSoundEntry(*wanted);
  if (wanted->hasAmount() && wanted->getQueue().size() > 0) {
    requireQueueCouldUse(request.cluster, *wanted);
  }
  const Booking entry = request.lifecycles.calendar.book(wanted);
  request.audit("book", std::to_string(entry->getNumber()), describeEntry(*entry));
  answerWithEntry(request, entry);
}

void cancelEntry(const Request& request, uint32_t number) {
  if (number == 0 || number > request.cluster.calendar().lastNumber()) {
    throw Error(ErrorCode::kNotFound, "the calendar has no entry {}; see 'heddle calendar'",
                number);
  }
  if (request.lifecycles.calendar.cancel(number)) {
    request.audit("unbook", std::to_string(number));
  }
  request.replies.answerDone(request.caller);
}

}  // namespace heddle::manager
