#pragma once

#include "apps/demandspike/report/live_view.hpp"

namespace demandspike {

// The user's end of a run. It reads the journal, shows the run as it goes, and delivers the report.
class Audience {
public:
  // Throws Error if a report that `settings` asks for could not be written.
  Audience(heddle::Terminal& terminal, const Settings& settings);

  // A line that is no entry, as a master that died while writing leaves, is passed over.
  void take(std::string_view line);
  void notice(std::string_view text);

  // For a run that is already over, whose pulses and notices are old news.
  void hush() { hushed_ = true; }

  [[nodiscard]] bool hasReport() const { return report_.has_value(); }

  // Prints the summary and writes the files. Returns the exit status.
  int deliver();

  heddle::Terminal& terminal() { return terminal_; }

private:
  struct Output {
    Path path;  // "-" is stdout.
    std::string (*render)(const Json&);
  };

  void addSeconds();

  heddle::Terminal& terminal_;
  LiveView view_;
  std::vector<Output> outputs_;
  bool hushed_ = false;
  std::map<int64_t, std::string> seconds_;  // As text, which takes a fraction of the memory.
  std::optional<Json> report_;
};

}  // namespace demandspike
