#include "apps/demandspike/cluster/recovery.hpp"

namespace demandspike {
namespace {

constexpr size_t kCopies = 3;
constexpr size_t kCheckpointBytesPerSecond = 64 * kKib;
constexpr size_t kLongestBetweenCheckpoints = 60;
constexpr int kSecondsForTheMissing = 5;
constexpr int kSecondsForTheSlow = 30;

}  // namespace

void Checkpointer::save(heddle::Application& app, Record& record,
                        std::vector<heddle::Container> workers) {
  ++record.checkpoints;
  latest_ = {record.checkpoints, packed(record)};
  secondsLeft_ = static_cast<int64_t>(
      std::min(latest_.record.size() / kCheckpointBytesPerSecond, kLongestBetweenCheckpoints));
  std::map<std::string, int> copiesOn{{ownNode_, 1}};
  for (size_t copy = 0; copy < kCopies && !workers.empty(); ++copy) {
    const auto keeper = std::ranges::min_element(
        workers, {}, [&](const heddle::Container& worker) { return copiesOn[worker.node]; });
    ++copiesOn[keeper->node];
    tell(app, *keeper, latest_);
    workers.erase(keeper);
  }
}

void Inheritance::take(const std::string& container, ToMaster message) {
  if (auto* memory = std::get_if<Memory>(&message)) {
    progress[container] = std::move(memory->progress);
    if (memory->checkpoint.number > (record ? record->checkpoints : 0)) {
      record = unpacked<Record>(memory->checkpoint.record);
    }
  } else if (std::holds_alternative<Progress>(message) && progress.contains(container)) {
    progress[container].push_back(encode(message));  // Any before its answer are in that.
  }
}

bool Inheritance::complete(const std::set<std::string>& workers) const {
  if (!std::ranges::all_of(workers, [&](const auto& name) { return progress.contains(name); })) {
    return seconds_ >= kSecondsForTheSlow;
  }
  const bool anyMissing =
      record
          ? std::ranges::any_of(record->accounts,
                                [&](const Account& account) {
                                  return account.running() && !workers.contains(account.container);
                                })
          : workers.empty();
  return !anyMissing || seconds_ >= kSecondsForTheMissing;
}

}  // namespace demandspike
