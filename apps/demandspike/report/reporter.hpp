#pragma once

#include "apps/common/follow/master_lines.hpp"
#include "apps/demandspike/report/live_view.hpp"

namespace demandspike {

// The user's end of a run. It reads the journal, shows the run as it goes, and delivers the report.
class Reporter final : public heddle::MasterListener {
public:
  // Throws Error if a report that `settings` asks for could not be written.
  Reporter(heddle::InteractiveTerminal& terminal, const Settings& settings);

  // Takes a line of the journal. One that a dying master left unfinished is passed over.
  void onLine(std::string_view line) override;
  [[nodiscard]] bool hasEnough() const override { return hasReport(); }
  void notice(std::string_view text) override;
  void onManagerAway() override;

  // For a run that is already over, whose snapshots and notices are out of date.
  void skipLiveView() { skipsLiveView_ = true; }

  [[nodiscard]] bool hasReport() const { return report_.has_value(); }

  // Prints the summary and writes the files. Returns the exit status.
  int deliver();

  heddle::InteractiveTerminal& terminal() { return terminal_; }

private:
  struct Output {
    Path path;  // "-" is stdout.
    std::string (*render)(const Json&);
  };

  void addSeconds();

  heddle::InteractiveTerminal& terminal_;
  LiveView view_;
  std::vector<Output> outputs_;
  bool skipsLiveView_ = false;
  std::map<int64_t, std::string> seconds_;  // As text, which takes a fraction of the memory.
  std::optional<Json> report_;
};

}  // namespace demandspike
