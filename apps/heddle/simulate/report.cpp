#include "apps/heddle/simulate/report.hpp"

#include <cmath>
#include <set>

#include <absl/strings/ascii.h>
#include <fmt/format.h>

#include "actors/model/text.hpp"
#include "apps/common/terminal/table.hpp"
#include "runtime/config/units.hpp"

namespace heddle::replay {
namespace {

using Cells = std::vector<std::string>;

std::string coreTimeText(double seconds) {
  return seconds == 0     ? "0"
         : seconds < 3600 ? fmt::format("{:.4g} core-s", seconds)
                          : fmt::format("{:.1f} core-h", seconds / 3600);
}

Cells headingsFor(const char* subject) {
  return {subject,        "Jobs",          "Mean wait", "p95 wait",
          "Longest wait", "Mean job time", "Preempted", "Work lost"};
}

Cells cellsOf(const Totals& totals) {
  const auto time = [](const Distribution& spread, auto value) {
    return spread.count() == 0 ? "none" : spanText(static_cast<double>(value));
  };
  return {std::to_string(totals.jobs),
          time(totals.waits, totals.waits.mean()),
          time(totals.waits, totals.waits.percentile(95)),
          time(totals.waits, totals.waits.longest()),
          time(totals.jobTimes, totals.jobTimes.mean()),
          std::to_string(totals.preempted),
          coreTimeText(totals.lost.coreSeconds)};
}

// A row for each name that either outcome has. A figure that is the same in both stands once.
template <class Table, class Describe>
std::vector<Cells> compared(const std::vector<Outcome>& outcomes, Table Outcome::* table,
                            const Cells& headings, const Describe& describe) {
  std::set<std::string> names;
  for (const Outcome& outcome : outcomes) {
    for (const auto& [name, totals] : outcome.*table) {
      names.insert(name);
    }
  }
  std::vector<Cells> rows{headings};
  for (const std::string& name : names) {
    const auto cellsIn = [&](const Outcome& outcome) {
      const auto found = (outcome.*table).find(name);
      return found == (outcome.*table).end() ? Cells(headings.size() - 1, "none")
                                             : describe(found->second);
    };
    const Cells before = cellsIn(outcomes.front());
    const Cells after = cellsIn(outcomes.back());
    Cells& row = rows.emplace_back(Cells{name});
    for (size_t index = 0; index < before.size(); ++index) {
      row.push_back(before[index] == after[index] ? after[index]
                                                  : before[index] + " → " + after[index]);
    }
  }
  return rows;
}

}  // namespace

std::string spanText(double milliseconds) {
  const std::chrono::milliseconds span(std::llround(milliseconds));
  return span.count() == 0 ? "0s" : durationText(span);
}

Report::Report(const Workload& workload, std::vector<Outcome> outcomes)
    : workload_(workload), outcomes_(std::move(outcomes)), capacity_(workload.capacity()) {
  for (const Outcome& outcome : outcomes_) {
    span_ = std::max(span_, outcome.span);
  }
}

std::string Report::subject() const {
  return fmt::format("{} of {}, on {} with {}", counted(workload_.jobs.size(), "job"),
                     counted(workload_.containers, "container"),
                     counted(workload_.nodes.size(), "node"), capacity_.text());
}

std::string Report::legend() const {
  return outcomes_.size() == 1 ? ""
                               : fmt::format("A figure that differs reads {} → {}.",
                                             outcomes_[0].name, outcomes_[1].name);
}

std::vector<std::string> Report::notes() const {
  std::vector<std::string> lines = workload_.notes.lines();
  for (const Outcome& outcome : outcomes_) {
    for (const std::string& line : outcome.notes.lines()) {
      lines.push_back(fmt::format("With {}, {}", outcome.name, line));
    }
  }
  return lines;
}

double Report::utilisation(const Outcome& outcome, std::string_view resource) const {
  const auto used = outcome.used.find(resource);
  return used == outcome.used.end() || outcome.span == 0
             ? 0
             : 100 * used->second.area() / static_cast<double>(outcome.span) /
                   static_cast<double>(capacity_.get(resource));
}

Report::Rows Report::summary() const {
  Rows rows;
  const auto add = [&](const std::string& name,
                       const std::function<std::string(const Outcome&)>& cell) {
    Cells& row = rows.emplace_back(Cells{name});
    std::ranges::transform(outcomes_, std::back_inserter(row), cell);
  };
  add("", [](const Outcome& each) { return each.name; });
  add("Jobs finished", [&](const Outcome& each) {
    return fmt::format("{} of {}", each.all.jobTimes.count(), workload_.jobs.size());
  });
  add("All done after",
      [](const Outcome& each) { return spanText(static_cast<double>(each.span)); });
  capacity_.forEach([&](std::string_view resource, int64_t /*amount*/) {
    add(fmt::format("Utilisation of {}", resource),
        [&](const Outcome& each) { return fmt::format("{:.1f}%", utilisation(each, resource)); });
  });
  const Cells headings = headingsFor("");
  for (size_t index = 2; index < headings.size(); ++index) {
    add(headings[index], [&](const Outcome& each) { return cellsOf(each.all)[index - 1]; });
  }
  return rows;
}

Report::Rows Report::queues() const {
  Cells headings = headingsFor("Queue");
  headings.emplace_back("Under guarantee");
  return compared(outcomes_, &Outcome::queues, headings, [](const QueueTotals& queue) {
    Cells cells = cellsOf(queue);
    cells.push_back(spanText(queue.underGuarantee.area()));
    return cells;
  });
}

Report::Rows Report::users() const {
  return compared(outcomes_, &Outcome::users, headingsFor("User"), cellsOf);
}

std::string Report::text() const {
  std::string text = printable(workload_.name + ": " + subject()) + "\n\n" + table(summary());
  for (Rows rows : {queues(), users()}) {
    std::ranges::for_each(rows.front(),
                          [](std::string& heading) { absl::AsciiStrToUpper(&heading); });
    text += "\n" + table(rows);
  }
  std::string remarks = legend().empty() ? "" : printable(legend()) + "\n";
  for (const std::string& note : notes()) {
    remarks += printable(note) + "\n";
  }
  return text + (remarks.empty() ? "" : "\n" + remarks);
}

}  // namespace heddle::replay
