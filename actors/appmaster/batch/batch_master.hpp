#pragma once

#include <deque>

#include "actors/appmaster/session.hpp"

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
  void onGangBroken() override { askAgain_ = true; }
  void onGranted(wire::Grant::Reader grant) override { idle_.emplace_back(grant); }
  void onInherited(wire::Container::Reader container) override {
    release(ContainerId::of(container));
  }
  void onEnded(wire::ContainerReport::Reader report) override;
  void onOther(Received message) override;
  void beforeSending() override;

  [[nodiscard]] uint32_t unissued() const { return batch_.getTasks() - issued_; }
  [[nodiscard]] size_t waiting() const { return stopping_ ? 0 : again_.size() + unissued(); }
  [[nodiscard]] bool isGang() const { return spec_->getConstraints().getGang(); }
  [[nodiscard]] bool hasLinesFor(size_t tasks) const {
    return !batch_.getEachLine() || lines_.size() >= std::min<size_t>(tasks, unissued());
  }
  [[nodiscard]] bool isAtFault(const Task& task) const;
  void releaseRunning();
  void recordEnded();
  void ask();
  Task takeReadyTask();
  void start(const Task& task, wire::Grant::Reader grant);
  void fetchLines();
  void receiveLines(wire::Page::Reader page);

  Owned<wire::AppSpec> spec_;
  wire::BatchSpec::Reader batch_;
  Command command_;
  uint32_t issued_;
  absl::btree_map<ContainerId, Packed<wire::Task>> running_;
  std::vector<Task> ended_;         // A gang's tasks share one fate, so they are recorded together.
  std::map<uint32_t, Task> again_;  // Tasks to run again, which go before new ones.
  std::deque<Owned<wire::Grant>> idle_;
  std::deque<std::string> lines_;  // Of the next tasks to issue.
  bool linesRequested_ = false;
  bool askAgain_ = false;
  bool stopping_ = false;
};

}  // namespace heddle
