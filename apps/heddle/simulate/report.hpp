#pragma once

#include "runtime/replay/tally.hpp"

namespace heddle::replay {

// One or two outcomes of a workload, side by side.
class Report {
public:
  Report(const Workload& workload, std::vector<Outcome> outcomes);

  [[nodiscard]] std::string text() const;
  [[nodiscard]] std::string json() const;
  [[nodiscard]] std::string html() const;

private:
  using Rows = std::vector<std::vector<std::string>>;  // The first has the headings.

  [[nodiscard]] std::string subject() const;
  [[nodiscard]] std::string legend() const;
  [[nodiscard]] std::vector<std::string> notes() const;
  [[nodiscard]] double utilisation(const Outcome& outcome, std::string_view resource) const;
  [[nodiscard]] Rows summary() const;
  [[nodiscard]] Rows queues() const;
  [[nodiscard]] Rows users() const;
  [[nodiscard]] std::string charts() const;

  const Workload& workload_;
  std::vector<Outcome> outcomes_;
  Resources capacity_;
  Millis span_ = 0;  // Of the longest.
};

// "0s", "1.5s", "2h05m".
std::string spanText(double milliseconds);

}  // namespace heddle::replay
