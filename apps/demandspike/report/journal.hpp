#pragma once

#include "apps/demandspike/measure/record.hpp"

namespace demandspike {

// The state of a run at the start of a second, for the live view.
struct Snapshot {
  int64_t second = 0;
  float fraction = 0;
  uint64_t answered = 0;  // Replies in the last second.
  Tally recent{};         // The requests that ended in that second.
  Tally total{};          // Only its outcomes count.
  std::string workers{};  // For a person: "2 of 3 workers".
};

// What a master says as its run goes: a line of JSON for each snapshot, settled second and notice,
// and last the report. It is the only place where the seconds are kept. A Reporter reads it.
class Journal {
public:
  explicit Journal(std::function<void(const std::string& line)> write) : write_(std::move(write)) {}

  void notice(const std::string& text) const;
  void snapshot(const Snapshot& snapshot, const Plan& plan, const Schedule& schedule) const;
  [[nodiscard]] Results::OnSecond secondWriter() const;

  // Settles what is open, and writes the report. Returns the first reason why it does not pass.
  [[nodiscard]] std::string conclude(const Plan& plan, Record& record, Time endedAt,
                                     const heddle::AppId& app) const;

private:
  std::function<void(const std::string&)> write_;
};

}  // namespace demandspike
