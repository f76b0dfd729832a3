#include "runtime/replay/workload.hpp"

#include "actors/model/error.hpp"
#include "actors/model/text.hpp"

namespace heddle::replay {

int64_t Batch::count() const {
  int64_t count = 0;
  for (const Tasks& alike : tasks) {
    count += alike.count;
  }
  return count;
}

int64_t Job::containers() const {
  int64_t count = master ? 1 : 0;
  for (const Batch& batch : batches) {
    count += batch.count();
  }
  return count;
}

std::vector<std::string> Notes::lines() const {
  constexpr size_t kMostLines = 20;
  std::multimap<uint64_t, std::string, std::greater<>> ranked;
  for (const auto& [note, count] : counts_) {
    ranked.emplace(count, counted(count, note.second) + " " + clipped(note.first));
  }
  std::vector<std::string> lines;
  for (const auto& [count, line] : ranked) {
    if (lines.size() == kMostLines) {
      lines.push_back("and " + counted(ranked.size() - kMostLines, "rarer note"));
      break;
    }
    lines.push_back(line);
  }
  return lines;
}

Resources Workload::capacity() const {
  Resources total;
  for (const Machine& node : nodes) {
    total += node.size;
  }
  return total;
}

void Workload::requireRoomFor(int64_t moreContainers) const {
  if (std::ssize(jobs) == kMostJobs || moreContainers > kMostContainers - containers) {
    throw Error("a workload has at most {} jobs and {} containers; replay a part of it", kMostJobs,
                kMostContainers);
  }
}

void Workload::add(Job job) {
  requireRoomFor(job.containers());
  containers += job.containers();
  std::ranges::stable_sort(job.batches, {}, &Batch::stage);
  jobs.push_back(std::move(job));
}

void Workload::add(Machine node) {
  if (std::ssize(nodes) == kMostNodes) {
    throw Error("at most {} nodes can be simulated; use fewer and larger ones", kMostNodes);
  }
  nodes.push_back(std::move(node));
}

void Workload::finish() {
  if (jobs.empty()) {
    throw Error("{} holds no job that can be replayed{}", name,
                notes.lines().empty() ? "" : ": " + notes.lines().front());
  }
  std::ranges::stable_sort(jobs, {}, &Job::submitAt);
  const Millis first = jobs.front().submitAt;
  for (Job& job : jobs) {
    job.submitAt -= first;
  }
  for (PlannedEntry& entry : calendar) {
    entry.at -= first;
  }
}

}  // namespace heddle::replay
