#include "actors/manager/handlers/client/usage_query.hpp"

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

#include <absl/strings/numbers.h>

#include "actors/manager/handlers/client/queue_lookup.hpp"
#include "actors/model/error.hpp"
#include "actors/model/limits.hpp"
#include "actors/model/store_keys.hpp"
#include "actors/policy/policy.hpp"

namespace heddle::manager {
namespace {

constexpr size_t kLongestUsageKey = 16 * limits::kKib;

struct UsageFilter {
  std::string user;
  std::string queue;

  [[nodiscard]] bool takes(const DayTotals& row) const {
    return (user.empty() || row.user == user) &&
           (queue.empty() || row.queue == queue || row.queue.starts_with(queue + "."));
  }
};

// Totals outlive their queue, which can then be named only by its whole path.
std::string pathOfQueueInUsage(const Cluster& cluster, std::string_view name) {
  try {
    return pathOfNamedQueue(cluster, name);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kNotFound) {
      throw;
    }
    return withoutRoot(name);
  }
}

UsageTable::Range usageRangeOf(wire::ListUsage::Reader wanted, uint32_t keptSince) {
  UsageTable::Range range;
  range.fromDay = std::max(wanted.getFromDay(), keptSince);
  range.from = keys::usageDay(range.fromDay);
  if (const auto from = view(wanted.getFrom()); from > range.from) {
    if (from.size() > kLongestUsageKey ||
        !absl::SimpleAtoi(std::string(from.substr(0, from.find('/'))), &range.fromDay) ||
        !from.starts_with(keys::usageDay(range.fromDay))) {
      throw Error("that is no place in the usage; give the 'next' of the page before");
    }
    range.from = from;
  }
  const uint32_t untilDay = wanted.getUntilDay() == 0 ? UINT32_MAX : wanted.getUntilDay();
  range.until = std::max(range.from, keys::usageDay(untilDay));
  return range;
}

void writeUsagePage(const UsageTable& usage, const UsageTable::Page& page,
                    const UsageFilter& filter, wire::UsagePage::Builder out) {
  std::vector<const DayTotals*> taken;
  for (const auto& [key, row] : page.rows) {
    if (row.day >= usage.keptSince() && filter.takes(row)) {
      taken.push_back(&row);
    }
  }
  auto rows = out.initRows(taken.size());
  for (unsigned index = 0; index < rows.size(); ++index) {
    taken[index]->write(rows[index]);
  }
  out.setNext(page.next);
  out.setKeptSince(usage.keptSince());
  out.setIsCounting(usage.isCounting());
}

}  // namespace

void listUsage(const Request& request, wire::ListUsage::Reader wanted) {
  UsageTable& usage = request.cluster.usage();
  const UsageTable::Range range = usageRangeOf(wanted, usage.keptSince());
  const UsageFilter filter{str(wanted.getUser()),
                           pathOfQueueInUsage(request.cluster, view(wanted.getQueue()))};
  request.replies.beginSlowAnswer(request.caller);
  usage.readPast(range, [&usage, &replies = request.replies, caller = request.caller, range,
                         filter](wire::Page::Reader past) {
    if (past.hasError()) {
      replies.endSlowAnswer(caller, refusal(caller.call, str(past.getError())));
      return;
    }
    const UsageTable::Page page = usage.completePage(range, past);
    replies.endSlowAnswer(caller, Message::build([&](Draft out) {
                            writeUsagePage(usage, page, filter, out.initUsagePage());
                          }));
  });
}

}  // namespace heddle::manager
