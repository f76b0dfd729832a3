#pragma once

#include "apps/demandspike/cluster/messages.hpp"
#include "apps/demandspike/report/journal.hpp"

namespace demandspike {

// A load master's bookkeeping: it merges workers' reports into the Record, and writes each second
// to the journal once nothing more can come for it.
class Books {
public:
  Books(const Plan& plan, Journal journal)
      : record{.results = Results::startFor(plan)},
        plan_(plan),
        schedule_(plan.shape),
        journal_(std::move(journal)) {}

  // Null for a container that has not been started.
  Account* accountOf(const std::string& container);
  Account* latestOf(uint32_t share);

  // What a worker must be told, but for the clocks.
  [[nodiscard]] Start startFor(const Account& account) const;

  // One that has been entered before changes nothing.
  void enter(Account& account, const Progress& progress);

  void settle(Time now);

  // Writes the live view's figures, if there is a new second to show. Call it before `settle`.
  void pulse(Time now);

  void note(const std::string& text);

  // Every share has been sent, or nobody is left who could send more.
  [[nodiscard]] bool finished(Time now);
  [[nodiscard]] size_t running() const;
  [[nodiscard]] float fractionDone(Time now) const;

  Record record;

private:
  // A worker's last report.
  struct Latest {
    Tally tally;
    Time until;
  };

  const Plan& plan_;
  Schedule schedule_;
  Journal journal_;
  std::map<uint32_t, Latest> latest_;
  int64_t pulsed_ = 0;
};

}  // namespace demandspike
