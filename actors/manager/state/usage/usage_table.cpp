#include "actors/manager/state/usage/usage_table.hpp"

#include <algorithm>
#include <utility>

#include "actors/model/days.hpp"
#include "actors/model/limits.hpp"
#include "actors/model/store_keys.hpp"

namespace heddle::manager {
namespace {

constexpr int kTicksBetweenFailedReads = 60;

// Every application's history lies between these, and no past row does.
constexpr const char* kFirstHistoryKey = "past/0";
constexpr const char* kAboveHistoryKeys = "past/:";

// Whether the store may have cut a page short. It measures a page a little differently.
bool mayBeCutShort(wire::Page::Reader page) {
  return page.getEntries().size() >= limits::kPageItems ||
         page.totalSize().wordCount * sizeof(capnp::word) >= limits::kPageBytes / 2;
}

std::string lastKeyOf(wire::Page::Reader page) {
  return str(page.getEntries()[page.getEntries().size() - 1].getKey());
}

// Where a page of past rows ends, if it was read up to `until`.
std::string endOfPastPage(wire::Page::Reader page, const std::string& until) {
  return mayBeCutShort(page)
             ? keys::after(lastKeyOf(page).substr(std::string_view(keys::kPastUsage).size()))
             : until;
}

void addToRows(std::map<std::string, DayTotals>& rows, const std::string& key,
               const DayTotals& part) {
  if (const auto [row, isNew] = rows.try_emplace(key, part); !isNew) {
    row->second.add(part);
  }
}

}  // namespace

bool UsageTable::load(wire::Record::Reader record) {
  if (record.isDailyUsage()) {
    const DayTotals row = DayTotals::from(record.getDailyUsage());
    recent_.emplace(row.key(), row);
  } else if (record.isUsageState()) {
    const auto state = record.getUsageState();
    pastRows_ = state.getPastRows();
    keptSince_ = state.getKeptSince();
    uncounted_ = str(state.getUncounted());
    stateIsStored_ = true;
  } else {
    return false;
  }
  return true;
}

// The state is stored with the first row, so ends without it are an older version's.
void UsageTable::resume() {
  const auto hasEnds = [](const auto& entry) { return entry.second.containersEnded > 0; };
  if (!stateIsStored_ && std::ranges::any_of(apps_.all(), hasEnds)) {
    uncounted_ = kFirstHistoryKey;
  }
}

void UsageTable::addEnd(const App& app, wire::ContainerReport::Reader ended) {
  forEachPartOfEnd(app, ended, clock_.bounds().latest, [this](const DayTotals& part) {
    std::string key = part.key();
    addToRows(recent_, key, part);
    unsaved_.insert(std::move(key));
  });
}

void UsageTable::writeUnsaved() {
  if (upkeepPage_) {
    finishUpkeep();
  }
  if (std::exchange(stateChanged_, false) || (!stateIsStored_ && !unsaved_.empty())) {
    stateIsStored_ = true;
    journal_.put(keys::kUsageState, [&](auto out) {
      auto state = out.initUsageState();
      state.setPastRows(pastRows_);
      state.setKeptSince(keptSince_);
      state.setUncounted(uncounted_);
    });
  }
  for (const std::string& key : unsaved_) {
    journal_.put(keys::kRecentUsage + key,
                 [&](auto out) { recent_.at(key).write(out.initDailyUsage()); });
  }
  unsaved_.clear();
}

// Questions

void UsageTable::readPast(const Range& range, PageReader use) {
  journal_.read(keys::kPastUsage + range.from, keys::kPastUsage + range.until, std::move(use));
}

UsageTable::Page UsageTable::completePage(const Range& range, wire::Page::Reader past) const {
  Page page;
  const auto add = [&page](const DayTotals& part) { addToRows(page.rows, part.key(), part); };
  for (const auto entry : past.getEntries()) {
    add(DayTotals::from(entry.getRecord().getDailyUsage()));
  }
  std::string end = endOfPastPage(past, range.until);
  size_t taken = 0;
  for (auto row = recent_.lower_bound(range.from); row != recent_.end() && row->first < end;
       ++row) {
    if (++taken > limits::kPageItems) {
      end = row->first;
    } else {
      add(row->second);
    }
  }
  end = running_.visitPage(range.fromDay, range.from, end, clock_.bounds().earliest, add);
  page.rows.erase(page.rows.lower_bound(end), page.rows.end());  // They lack some of their parts.
  page.next = end < range.until ? end : "";
  return page;
}

// Upkeep

void UsageTable::tick(wire::Config::Reader config) {
  mostPastRows_ = config.getHistory().getUsageRows();
  if (ticksUntilRetry_ > 0) {
    --ticksUntilRetry_;
  } else if (!upkeepIsBusy_) {
    beginUpkeep();
  }
}

void UsageTable::beginUpkeep() {
  const std::string past = keys::kPastUsage;
  if (pastRows_ > mostPastRows_) {
    readForUpkeep(Upkeep::kDropOldest, past, keys::endOf(past));
  } else if (!recent_.empty() && recent_.begin()->second.day < dayOf(clock_.bounds().earliest)) {
    // Only one day's, since many past rows may lie between two days of one long container.
    upkeepFrom_ = recent_.begin()->first;
    size_t taken = 0;
    for (const auto& [key, row] : recent_) {
      if (row.day != recent_.begin()->second.day || ++taken > limits::kPageItems) {
        break;
      }
      upkeepUntil_ = keys::after(key);
    }
    readForUpkeep(Upkeep::kMergeRecent, past + upkeepFrom_, past + upkeepUntil_);
  } else if (isCounting()) {
    readForUpkeep(Upkeep::kCountHistory, uncounted_, kAboveHistoryKeys);
  }
}

// The page waits for `writeUnsaved`. A question whose past rows came in the same reply would
// otherwise miss a row that had left memory since they were read.
void UsageTable::readForUpkeep(Upkeep upkeep, const std::string& from, const std::string& until) {
  upkeepIsBusy_ = true;
  upkeep_ = upkeep;
  journal_.read(from, until,
                [this](wire::Page::Reader page) { upkeepPage_ = Owned<wire::Page>(page); });
}

void UsageTable::finishUpkeep() {
  const Owned<wire::Page> page = std::exchange(upkeepPage_, {});
  upkeepIsBusy_ = false;
  if (page->hasError()) {
    ticksUntilRetry_ = kTicksBetweenFailedReads;
    return;
  }
  switch (upkeep_) {
    case Upkeep::kDropOldest: dropOldest(*page); break;
    case Upkeep::kMergeRecent: mergeRecent(*page); break;
    case Upkeep::kCountHistory: countHistory(*page); break;
  }
  stateChanged_ = true;
  beginUpkeep();
}

void UsageTable::dropOldest(wire::Page::Reader oldest) {
  if (!mayBeCutShort(oldest)) {
    pastRows_ = oldest.getEntries().size();  // So that a wrong count could not be chased for ever.
  }
  for (const auto entry : oldest.getEntries()) {
    if (pastRows_ <= mostPastRows_) {
      return;
    }
    journal_.erase(str(entry.getKey()));
    --pastRows_;
    keptSince_ = std::max(keptSince_, entry.getRecord().getDailyUsage().getDay() + 1);
  }
}

void UsageTable::mergeRecent(wire::Page::Reader past) {
  std::map<std::string, DayTotals> stored;
  for (const auto entry : past.getEntries()) {
    const DayTotals row = DayTotals::from(entry.getRecord().getDailyUsage());
    stored.emplace(row.key(), row);
  }
  const auto end = recent_.lower_bound(endOfPastPage(past, upkeepUntil_));
  for (auto entry = recent_.lower_bound(upkeepFrom_); entry != end; entry = recent_.erase(entry)) {
    const std::string& key = entry->first;
    DayTotals& row = entry->second;
    if (const auto earlier = stored.find(key); earlier != stored.end()) {
      row.add(earlier->second);
    } else {
      ++pastRows_;
    }
    journal_.put(keys::kPastUsage + key, [&](auto out) { row.write(out.initDailyUsage()); });
    journal_.erase(keys::kRecentUsage + key);
    unsaved_.erase(key);
  }
}

void UsageTable::countHistory(wire::Page::Reader history) {
  for (const auto entry : history.getEntries()) {
    if (const auto record = entry.getRecord(); record.isContainer() && !record.getIsInUsage()) {
      // By number, since a restore gives an unfinished application another id.
      const auto app = apps_.all().find(ContainerId::of(record.getContainer()).app.number);
      if (app != apps_.all().end()) {
        addEnd(app->second, record.getContainer());
      }
    }
  }
  uncounted_ = mayBeCutShort(history) ? keys::after(lastKeyOf(history)) : "";
}

}  // namespace heddle::manager
