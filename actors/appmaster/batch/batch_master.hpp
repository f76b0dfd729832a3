#pragma once

#include <deque>

#include "actors/appmaster/batch/task_states.hpp"
#include "actors/appmaster/session.hpp"
#include "actors/model/task_numbers.hpp"

namespace heddle {

// The master behind `heddle run`: issues tasks in order, one to a container, and records each
// assignment and result with the manager. It remembers only the tasks that are open.
class BatchMaster : public MasterSession {
public:
  using Task = Owned<wire::Task>;

  struct Start {
    AppId app;
    Owned<wire::AppSpec> spec;
    uint32_t issued;
    std::vector<Task> open{};
  };

  BatchMaster(Context& context, const Start& start);

private:
  void onRegistered(uint32_t attempt) override;
  void onGangBroken() override { asksOutdated_ = true; }
  void onGranted(wire::Grant::Reader grant) override { unusedGrants_.emplace_back(grant); }
  void onInherited(wire::Container::Reader container) override {
    release(ContainerId::of(container));
  }
  void onEnded(wire::ContainerReport::Reader report) override;
  void onOther(Received message) override;
  void beforeSending() override;

  [[nodiscard]] uint32_t unissued() const { return batch_.getTasks() - issued_; }
  [[nodiscard]] size_t waiting() const { return stopping_ ? 0 : toRetry_.size() + unissued(); }
  [[nodiscard]] bool isGang() const { return spec_->getConstraints().getGang(); }
  [[nodiscard]] bool hasLinesFor(size_t tasks) const {
    return !batch_.getEachLine() || lines_.size() >= std::min<size_t>(tasks, unissued());
  }
  [[nodiscard]] bool isAtFault(const Task& task) const;
  [[nodiscard]] TaskEvent eventAtEnd(const Task& run, bool unsuccessful, bool hasRetries) const;
  void releaseRunning();
  void recordEnded();
  void ask();
  Task takeReadyTask();
  void start(const Task& task, wire::Grant::Reader grant);
  void fetchLines();
  void receiveLines(wire::Page::Reader page);

  Owned<wire::AppSpec> spec_;
  wire::BatchSpec::Reader batch_;
  TaskNumbers numbers_ = TaskNumbers::of(batch_);
  Command command_;
  uint32_t issued_;
  absl::btree_map<ContainerId, Packed<wire::Task>> running_;
  std::vector<Task> ended_;           // Not yet recorded: a gang's tasks wait for its last.
  std::map<uint32_t, Task> toRetry_;  // By index. They go before new tasks.
  std::deque<Owned<wire::Grant>> unusedGrants_;
  std::deque<std::pair<std::string, uint32_t>> lines_;  // Of the next tasks, with their numbers.
  bool linesRequested_ = false;
  bool asksOutdated_ = false;
  bool stopping_ = false;
};

}  // namespace heddle
