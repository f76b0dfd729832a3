#pragma once

#include "apps/demandspike/cluster/messages.hpp"
#include "apps/demandspike/report/journal.hpp"

namespace demandspike {

// Merges workers' reports into a load master's Record, and writes each second to the journal
// once nothing more can come for it.
class Aggregator {
public:
  Aggregator(const Plan& plan, Journal journal)
      : record{.results = Results::startFor(plan)},
        plan_(plan),
        schedule_(plan.shape),
        journal_(std::move(journal)) {}

  // Null for a container that has not been started.
  WorkerRecord* workerIn(const std::string& container);
  WorkerRecord* latestOf(uint32_t share);

  // The order that starts a worker, but for `maxClockLead`.
  [[nodiscard]] Start startFor(const WorkerRecord& worker) const;

  // A report that has been added before changes nothing.
  void addProgress(WorkerRecord& worker, const Progress& progress);

  // Closes the seconds that no running worker can add to.
  void settle(Time now);

  // Writes the live view's figures, if there is a new second to show. Call it before `settle`.
  void snapshot(Time now);

  void note(const std::string& text);

  // Whether every share has been sent, or no worker is left who could send more.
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
  int64_t lastSnapshotSecond_ = 0;
};

}  // namespace demandspike
