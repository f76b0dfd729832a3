#include "runtime/client/connection/usage.hpp"

#include <chrono>
#include <map>
#include <tuple>
#include <utility>

#include <absl/strings/ascii.h>
#include <absl/time/civil_time.h>
#include <absl/time/time.h>
#include <fmt/core.h>

#include "actors/model/days.hpp"
#include "actors/model/error.hpp"
#include "actors/model/text.hpp"

namespace heddle {
namespace {

constexpr std::chrono::days kUsualUsagePeriod{30};

absl::CivilDay civilDayOf(uint32_t day) {
  return absl::CivilDay(1970) + day;
}

// A date or a month is in UTC, as the totals are. `isEnd` chooses a month's last day.
TimePoint parseUsageTime(const std::string& text, bool isEnd, BareTimes bare, TimePoint now) {
  absl::CivilDay day;
  if (absl::CivilMonth month; absl::ParseCivilTime(text, &month)) {
    day = isEnd ? absl::CivilDay(month + 1) - 1 : absl::CivilDay(month);
  } else if (!absl::ParseCivilTime(text, &day)) {
    try {
      return parseSince(text, bare, now);
    } catch (const Error&) {
      if (text.find(':') != std::string::npos) {
        throw;  // It may be about the time zone.
      }
      throw Error("'{}' is not a day; write it like 7d (ago), 2027-01-03{}", clipped(text),
                  isEnd ? " or 2027-01" : ", 2027-01 or all");
    }
  }
  if (day.year() < 1970 || day.year() > 2200) {
    throw Error("'{}' is not a date; write it like 2027-01-03 or 2027-01", text);
  }
  return absl::ToChronoTime(absl::FromCivil(day, absl::UTCTimeZone()));
}

void divideUsageBy(UsageQuery& query, const std::string& word, bool isAlone) {
  const std::string name = absl::AsciiStrToLower(absl::StripAsciiWhitespace(word));
  if (name == "user") {
    query.byUser = true;
  } else if (name == "queue") {
    query.byQueue = true;
  } else if (name == "day") {
    query.byDay = true;
  } else if (name == "month") {
    query.byMonth = true;
  } else if (name != "none") {
    throw Error("usage cannot be divided by '{}'{}", clipped(word),
                suggestion(word, {"user", "queue", "day", "month", "none"}));
  } else if (!isAlone) {
    throw Error("'none' gives one total, so it goes with nothing else; give it alone, or drop it");
  }
  if (query.byDay && query.byMonth) {
    throw Error("a row is for a day or for a month; choose one");
  }
}

// The manager refuses to search a queue of which it knows nothing.
bool isQueueKnownNow(const AskManager& ask, const std::string& queue) {
  try {
    ask([&](Draft out) { out.initFindApps().setQueue(queue); });
    return true;
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kNotFound) {
      throw;
    }
    return false;
  }
}

// Sums stay in the manager's whole units until the end, so that they gather no rounding error.
void addHeldTime(ResourceSeconds& sum, wire::HeldTime::Reader held) {
  sum.cores += static_cast<double>(held.getMilliCoreMs());
  sum.gib += static_cast<double>(held.getMibMs());
  sum.gpus += static_cast<double>(held.getGpuMs());
}

void addDailyUsage(UsageRow& sum, wire::DailyUsage::Reader day) {
  addHeldTime(sum.held, day.getHeld());
  addHeldTime(sum.running, day.getRunning());
  addHeldTime(sum.preempted, day.getPreempted());
  sum.usedCoreSeconds += static_cast<double>(day.getUsedCpuMicros());
  sum.usedGibSeconds += static_cast<double>(day.getUsedMibMs());
  sum.measuredCoreSeconds += static_cast<double>(day.getMeasuredMilliCoreMs());
  sum.measuredGibSeconds += static_cast<double>(day.getMeasuredMibMs());
  sum.containers += day.getContainers();
  sum.preemptions += day.getPreemptions();
}

void convertUsageToSeconds(UsageRow& sum) {
  constexpr double kPerCoreSecond = 1e6;
  constexpr double kPerGibSecond = 1024e3;
  constexpr double kPerGpuSecond = 1e3;
  for (ResourceSeconds* part : {&sum.held, &sum.running, &sum.preempted}) {
    part->cores /= kPerCoreSecond;
    part->gib /= kPerGibSecond;
    part->gpus /= kPerGpuSecond;
  }
  sum.usedCoreSeconds /= kPerCoreSecond;
  sum.usedGibSeconds /= kPerGibSecond;
  sum.measuredCoreSeconds /= kPerCoreSecond;
  sum.measuredGibSeconds /= kPerGibSecond;
}

// The period, the user and the queue.
using UsageGroup = std::tuple<std::string, std::string, std::string>;

UsageGroup usageGroupOf(wire::DailyUsage::Reader row, const UsageQuery& query) {
  std::string period;
  if (query.byDay) {
    period = absl::FormatCivilTime(civilDayOf(row.getDay()));
  } else if (query.byMonth) {
    period = absl::FormatCivilTime(absl::CivilMonth(civilDayOf(row.getDay())));
  }
  return {period, query.byUser ? str(row.getUser()) : "", query.byQueue ? str(row.getQueue()) : ""};
}

}  // namespace

std::string usageDayText(TimePoint time) {
  return absl::FormatCivilTime(civilDayOf(dayOf(millisecondsOf(time))));
}

UsageQuery usageQueryFrom(const UsageForm& form, BareTimes bare, const std::string& prefix,
                          TimePoint now) {
  UsageQuery query{.user = form.user, .queue = form.queue};
  const char* field = "until";
  try {
    if (!form.until.empty()) {
      query.until = parseUsageTime(form.until, true, bare, now);
    }
    field = "since";
    if (form.since.empty()) {
      query.since = query.until.value_or(now) - kUsualUsagePeriod;
    } else if (absl::AsciiStrToLower(form.since) != "all") {
      query.since = parseUsageTime(form.since, false, bare, now);
      if (dayOf(millisecondsOf(*query.since)) > dayOf(millisecondsOf(now))) {
        throw Error("'{}' is in the future; give a day up to {}, which is today in UTC",
                    clipped(form.since), usageDayText(now));
      }
    }
    field = "by";
    for (const std::string& word : form.by) {
      divideUsageBy(query, word, form.by.size() == 1);
    }
  } catch (const Error& error) {
    throw Error("{}{}: {}", prefix, field, error.what());
  }
  if (form.by.empty()) {
    query.byUser = query.byQueue = true;
  }
  return query;
}

UsageReport usageMatching(const AskManager& ask, const UsageQuery& query, size_t mostRows) {
  const uint32_t fromDay = query.since ? dayOf(millisecondsOf(*query.since)) : 0;
  const uint32_t untilDay = query.until ? dayOf(millisecondsOf(*query.until)) + 1 : 0;
  if (query.since && query.until && untilDay <= fromDay) {
    throw Error("the period would begin on {} and end on {}; swap the two",
                usageDayText(*query.since), usageDayText(*query.until));
  }
  std::map<UsageGroup, UsageRow> sums;
  uint32_t keptSince = 0;
  bool wasCounting = false;
  std::string next;
  do {
    const Message reply = ask([&](Draft out) {
      auto wanted = out.initListUsage();
      wanted.setFromDay(fromDay);
      wanted.setUntilDay(untilDay);
      wanted.setUser(query.user);
      wanted.setQueue(query.queue);
      wanted.setFrom(next);
    });
    const auto page = reply->getUsagePage();
    for (const auto row : page.getRows()) {
      addDailyUsage(sums[usageGroupOf(row, query)], row);
    }
    if (sums.size() > mostRows) {
      throw Error(
          "the answer would have over {} rows; ask for less time, for one user or queue, or "
          "through 'heddle usage'",
          mostRows);
    }
    keptSince = page.getKeptSince();
    wasCounting = wasCounting || page.getIsCounting();
    next = str(page.getNext());
  } while (!next.empty());

  UsageReport report;
  report.rows.reserve(sums.size());
  while (!sums.empty()) {
    auto entry = sums.extract(sums.begin());
    UsageRow& row = report.rows.emplace_back(std::move(entry.mapped()));
    std::tie(row.period, row.user, row.queue) = std::move(entry.key());
    convertUsageToSeconds(row);
  }
  if (report.rows.empty() && !query.queue.empty() && !isQueueKnownNow(ask, query.queue)) {
    report.notices.push_back(
        fmt::format("no queue named '{}' exists now; see 'heddle queues'", clipped(query.queue)));
  }
  if (keptSince > fromDay) {
    report.notices.push_back(
        fmt::format("days before {} have been dropped; raise history.usage_rows to keep more",
                    absl::FormatCivilTime(civilDayOf(keptSince))));
  }
  if (wasCounting) {
    report.notices.emplace_back(
        "work from before the upgrade is still being added to the totals; ask again soon");
  }
  return report;
}

}  // namespace heddle
