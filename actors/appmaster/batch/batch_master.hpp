#pragma once

#include <deque>
#include <optional>
#include <set>

#include "actors/appmaster/batch/cancelled_tasks.hpp"
#include "actors/appmaster/batch/retry_queue.hpp"
#include "actors/appmaster/batch/task_states.hpp"
#include "actors/appmaster/session.hpp"
#include "actors/model/task_numbers.hpp"

namespace heddle {

// The master behind `heddle run`: issues tasks in order, one to a container, and records each
// assignment and result with the manager. It remembers only the tasks that are open. Its owner
// steers it through the spec alone, so a master that starts afresh needs to be told nothing more.
//
// It has one ask for the tasks of the usual size, and one for each "raised" memory, which is what
// some tasks need since they outgrew theirs. Zero stands for the usual size. A gang has only that
// one, which is raised as a whole.
class BatchMaster : public MasterSession {
public:
  using Task = Owned<wire::Task>;

  struct Start {
    AppId app;
    Owned<wire::AppSpec> spec;
    uint32_t issued;
    std::vector<Task> open{};
    bool wasDeferred = false;  // The manager has registered it, and stated its first asks.
  };

  BatchMaster(Context& context, const Start& start);

private:
  void receive(Address from, Received message) override;
  void onRegistered(uint32_t attempt) override;
  void onGangBroken() override { asksOutdated_ = true; }
  void onGranted(wire::Grant::Reader grant) override { unusedGrants_.emplace_back(grant); }
  void onInherited(wire::Container::Reader container) override {
    release(ContainerId::of(container));
  }
  void onEnded(wire::ContainerReport::Reader report) override;
  void onOther(Received message) override;
  void beforeSending() override;

  [[nodiscard]] uint32_t unissued() const {
    return batch_.getTasks() - issued_ - cancelled_.countFrom(issued_);
  }
  [[nodiscard]] size_t waiting() const { return stopping_ ? 0 : toRetry_.size() + unissued(); }
  // How many of those may start now, with this raised memory.
  [[nodiscard]] size_t startable(int64_t raisedMib) const;
  [[nodiscard]] int64_t usualMemoryMib() const { return range_.clamp(gangMemoryMib_); }
  [[nodiscard]] int64_t raisedMemoryOf(wire::Container::Reader container) const;
  [[nodiscard]] int64_t memoryAfterEnded() const;
  [[nodiscard]] bool isGang() const { return spec_->getConstraints().getGang(); }
  [[nodiscard]] bool hasLinesFor(size_t tasks) const {
    return !batch_.getEachLine() || lines_.size() >= std::min<size_t>(tasks, unissued());
  }
  [[nodiscard]] bool isAtFault(const Task& task) const;
  [[nodiscard]] TaskEvent eventAtEnd(const Task& run, bool unsuccessful, bool hasRetries) const;
  [[nodiscard]] bool isAsAsked(wire::Container::Reader container) const;
  void changeSpec(wire::AppSpec::Reader spec);
  void endUnwantedTasks();
  void passOverCancelled();
  void dropLines(size_t count);
  void useGrants();
  void releaseRunning();
  void recordEnded();
  void recordRun(const Task& run, bool atFault, bool unsuccessful);
  void ask();
  void askFor(int64_t raisedMib);
  void followRange();
  Task takeReadyTask(int64_t raisedMib);
  void start(const Task& task, wire::Grant::Reader grant);
  void fetchLines();
  void receiveLines(wire::Page::Reader page);

  Owned<wire::AppSpec> spec_;
  wire::BatchSpec::Reader batch_;
  TaskNumbers numbers_ = TaskNumbers::of(batch_);
  Command command_;
  MemoryRange range_;
  int64_t gangMemoryMib_ = 0;     // The most that any member needs. Zero if it is no gang.
  std::set<int64_t> raisedAsks_;  // The raised memories that it may still be asking for.
  CancelledTasks cancelled_{batch_};
  uint32_t issued_;  // The position of the next task to issue, which is never a cancelled one.
  absl::btree_map<ContainerId, Packed<wire::Task>> running_;
  std::vector<Task> ended_;        // Not yet recorded: a gang's tasks wait for its last.
  RetryQueue toRetry_{context()};  // Those that are ready go before new tasks.
  std::deque<Owned<wire::Grant>> unusedGrants_;
  std::deque<std::pair<std::string, uint32_t>> lines_;  // With their numbers, from `issued_` on.
  std::optional<size_t> linesRequested_;                // From this position.
  bool specIsNew_ = true;  // The open tasks have yet to be held against it.
  bool asksOutdated_ = false;
  bool stopping_ = false;
};

}  // namespace heddle
