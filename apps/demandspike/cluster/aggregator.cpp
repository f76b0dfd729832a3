#include "apps/demandspike/cluster/aggregator.hpp"

namespace demandspike {

WorkerRecord* Aggregator::workerIn(const std::string& container) {
  const auto found = std::ranges::find(record.workers, container, &WorkerRecord::container);
  return found == record.workers.end() ? nullptr : &*found;
}

WorkerRecord* Aggregator::latestOf(uint32_t share) {
  WorkerRecord* latest = nullptr;
  for (WorkerRecord& worker : record.workers) {
    latest = worker.share == share ? &worker : latest;
  }
  return latest;
}

Start Aggregator::startFor(const WorkerRecord& worker) const {
  Start start{.share = {worker.share, record.shares},
              .from = worker.from,
              .wallStart = record.wallStart,
              .wallTime = wallTime()};
  for (const WorkerRecord& other : record.workers) {
    start.done += other.share == worker.share && &other != &worker ? other.tally.planned() : 0;
  }
  return start;
}

void Aggregator::addProgress(WorkerRecord& worker, const Progress& progress) {
  if (progress.number < worker.reports || !worker.running()) {
    return;
  }
  Latest& latest = latest_[worker.share] = {{}, progress.until};
  for (const auto& [second, tally] : progress.meter.seconds) {
    latest.tally += tally;
  }
  for (const auto& [target, tally] : progress.meter.targets) {
    record.targets[target] += tally;
  }
  record.results.add(progress.meter.seconds);
  worker.tally += latest.tally;
  worker.reports = progress.number + 1;
  worker.until = std::max(worker.from, progress.until);
  worker.settledBefore = progress.settledBefore;
  worker.cpu = progress.cpu;
  if (progress.stage == Progress::Stage::kCompleted) {
    worker.state = WorkerRecord::kCompleted;
  } else if (progress.stage == Progress::Stage::kStopped && record.results.stopped()) {
    worker.state = WorkerRecord::kStopped;  // Otherwise its container's end will say why.
  }
}

// A replacement begins no earlier than the present, so a share with no worker holds nothing up.
void Aggregator::settle(Time now) {
  int64_t before = secondOf(now);
  for (const WorkerRecord& worker : record.workers) {
    before = worker.running() ? std::min(before, worker.settledBefore) : before;
  }
  record.results.settleBefore(before, schedule_, journal_.secondWriter());
}

void Aggregator::snapshot(Time now) {
  int64_t second = secondOf(now);
  for (const WorkerRecord& worker : record.workers) {
    second = worker.running() ? std::min(second, secondOf(worker.until)) : second;
  }
  second = std::max(second, secondOf(now - 1s));  // A silent worker must not freeze the view.
  if (second <= lastSnapshotSecond_) {
    return;
  }
  lastSnapshotSecond_ = second;
  Snapshot snapshot{.second = second, .fraction = fractionDone(now)};
  if (const auto last = record.results.open.find(second - 1); last != record.results.open.end()) {
    snapshot.answered = last->second.answered;
  }
  for (const auto& [share, latest] : latest_) {
    if (secondOf(latest.until) >= second) {
      snapshot.recent += latest.tally;
    }
  }
  snapshot.total[Outcome::kGap] = record.results.total[Outcome::kGap];
  for (const WorkerRecord& worker : record.workers) {
    snapshot.total += {.outcomes = worker.tally.outcomes};
  }
  snapshot.workers = fmt::format("{} of {}", running(), heddle::counted(record.shares, "worker"));
  journal_.snapshot(snapshot, plan_, schedule_);
}

void Aggregator::note(const std::string& text) {
  record.notes.push_back(text);
  journal_.notice(text);
}

bool Aggregator::finished(Time now) {
  bool allCompleted = true;
  for (uint32_t share = 0; share < record.shares; ++share) {
    const WorkerRecord* latest = latestOf(share);
    allCompleted = allCompleted && latest != nullptr && latest->state == WorkerRecord::kCompleted;
  }
  return running() == 0 && (allCompleted || now >= record.results.end);
}

size_t Aggregator::running() const {
  return std::ranges::count_if(record.workers, &WorkerRecord::running);
}

float Aggregator::fractionDone(Time now) const {
  uint64_t done = 0;
  for (const WorkerRecord& worker : record.workers) {
    done += worker.tally.planned();
  }
  return fractionOf(plan_.shape, now, done);
}

}  // namespace demandspike
