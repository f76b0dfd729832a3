#include "apps/demandspike/cluster/recovery.hpp"

namespace demandspike {
namespace {

constexpr size_t kCopies = 3;
constexpr size_t kCheckpointBytesPerSecond = 64 * kKib;
constexpr size_t kLongestBetweenCheckpoints = 60;
constexpr int kSecondsForMissingWorkers = 5;
constexpr int kSecondsForSlowAnswers = 30;

}  // namespace

void Checkpointer::save(heddle::Application& app, Record& record,
                        std::vector<heddle::Container> workers) {
  ++record.checkpoints;
  latest_ = {record.checkpoints, packed(record)};
  secondsLeft_ = static_cast<int64_t>(
      std::min(latest_.record.size() / kCheckpointBytesPerSecond, kLongestBetweenCheckpoints));
  std::map<std::string, int> copiesOn{{ownNode_, 1}};
  for (size_t copy = 0; copy < kCopies && !workers.empty(); ++copy) {
    const auto holder = std::ranges::min_element(
        workers, {}, [&](const heddle::Container& worker) { return copiesOn[worker.node]; });
    ++copiesOn[holder->node];
    tell(app, *holder, latest_);
    workers.erase(holder);
  }
}

void Recovery::take(const std::string& container, ToMaster message) {
  if (auto* history = std::get_if<History>(&message)) {
    progress[container] = std::move(history->progress);
    if (history->checkpoint.number > (record ? record->checkpoints : 0)) {
      record = unpacked<Record>(history->checkpoint.record);
    }
  } else if (std::holds_alternative<Progress>(message) && progress.contains(container)) {
    progress[container].push_back(encode(message));  // Earlier ones are in its History.
  }
}

bool Recovery::complete(const std::set<std::string>& workers) const {
  if (!std::ranges::all_of(workers, [&](const auto& name) { return progress.contains(name); })) {
    return seconds_ >= kSecondsForSlowAnswers;
  }
  const bool anyMissing =
      record ? std::ranges::any_of(record->workers,
                                   [&](const WorkerRecord& worker) {
                                     return worker.running() && !workers.contains(worker.container);
                                   })
             : workers.empty();
  return !anyMissing || seconds_ >= kSecondsForMissingWorkers;
}

}  // namespace demandspike
