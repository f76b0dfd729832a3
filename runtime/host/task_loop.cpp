#include "runtime/host/task_loop.hpp"

#include <sys/prctl.h>

namespace heddle {

TaskLoop::TaskLoop(EventLoop& loop, Port port) : loop_(loop), port_(std::move(port)) {
  tasks_.add(
      loop_.whenReadable(port_->descriptor(), [this] { runTasks(); })
          .catch_([this](kj::Exception&& why) { failure_.fulfiller->reject(std::move(why)); }));
}

void TaskLoop::runTasks() {
  for (const Task& task : port_->takeAll()) {
    task(*this);
  }
}

kj::Promise<void> TaskLoop::runOn(const Port& other, Job job) {
  const JobId id{this, ++jobsSent_};
  auto outcome = kj::newPromiseAndFulfiller<void>();
  awaited_.emplace(id.second, std::move(outcome.fulfiller));
  other->push([id, caller = port_, job = std::move(job)](TaskLoop& there) {
    there.startJob(id, caller, job);
  });
  return outcome.promise.attach(kj::defer([this, id, other] {
    if (awaited_.erase(id.second) > 0) {
      other->push([id](TaskLoop& there) {
        if (const auto canceller = there.cancellers_.extract(id)) {
          canceller.mapped()->fulfill();
        }
      });
    }
  }));
}

void TaskLoop::startJob(JobId id, const Port& caller, const Job& job) {
  auto cancelled = kj::newPromiseAndFulfiller<void>();
  cancellers_.emplace(id, std::move(cancelled.fulfiller));
  using Problem = std::optional<kj::Exception>;
  tasks_.add(kj::evalNow(job)
                 .exclusiveJoin(std::move(cancelled.promise))
                 .then([] { return Problem(); },
                       [](kj::Exception&& why) { return Problem(std::move(why)); })
                 .then([this, id, caller](const Problem& problem) {
                   if (cancellers_.erase(id) > 0) {
                     caller->push([number = id.second, problem](TaskLoop& there) {
                       there.onJobEnded(number, problem);
                     });
                   }
                 }));
}

void TaskLoop::onJobEnded(uint64_t number, const std::optional<kj::Exception>& problem) {
  const auto awaited = awaited_.extract(number);
  if (awaited && problem) {
    awaited.mapped()->reject(kj::Exception(*problem));
  } else if (awaited) {
    awaited.mapped()->fulfill();
  }
}

LoopThread::LoopThread(const std::string& name, const TaskLoop& owner)
    : thread_([this, name, port = owner.port()] { run(name, port); }) {}

LoopThread::~LoopThread() {
  port_->push([this](TaskLoop&) { stop_->fulfill(); });
  thread_.join();
}

void LoopThread::run(const std::string& name, const TaskLoop::Port& owner) {
  prctl(PR_SET_NAME, name.c_str());
  try {
    EventLoop loop;
    TaskLoop tasks(loop, port_);
    auto stopped = kj::newPromiseAndFulfiller<void>();
    stop_ = stopped.fulfiller.get();
    loop.wait(stopped.promise.exclusiveJoin(tasks.untilFailure()));
  } catch (const std::exception& error) {
    owner->push([what = std::string(error.what())](TaskLoop&) { throw Error("{}", what); });
  }
}

}  // namespace heddle
