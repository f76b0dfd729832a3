#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <thread>
#include <utility>

#include "runtime/host/inbox.hpp"
#include "runtime/net/event_loop.hpp"

// Event loops on different threads hand each other work through these, and share nothing else.
// Whatever a task or a job carries must belong to no loop: no promise, stream or connection.
namespace heddle {

// Runs the tasks that any thread pushes to its port, in their order.
class TaskLoop {
public:
  using Task = std::function<void(TaskLoop&)>;
  using Port = std::shared_ptr<Inbox<Task>>;
  using Job = std::function<kj::Promise<void>()>;

  explicit TaskLoop(EventLoop& loop, Port port = std::make_shared<Inbox<Task>>());
  TaskLoop(const TaskLoop&) = delete;
  TaskLoop& operator=(const TaskLoop&) = delete;

  // Ends as the job's promise does, once that is destroyed. Dropping it cancels the job. It must
  // not outlive this.
  kj::Promise<void> runOn(const Port& other, Job job);

  // Broken once a task has thrown, and never kept. Call it once.
  kj::Promise<void> untilFailure() { return std::move(failure_.promise); }

  // Destroys it on this thread, after every job.
  void keep(std::shared_ptr<void> object) { kept_.push_back(std::move(object)); }

  EventLoop& loop() { return loop_; }
  [[nodiscard]] const Port& port() const { return port_; }

private:
  using JobId = std::pair<const TaskLoop*, uint64_t>;
  using Fulfiller = kj::Own<kj::PromiseFulfiller<void>>;

  void runTasks();
  void startJob(JobId id, const Port& caller, const Job& job);
  void onJobEnded(uint64_t number, const std::optional<kj::Exception>& problem);

  EventLoop& loop_;
  Port port_;
  uint64_t jobsSent_ = 0;
  std::map<uint64_t, Fulfiller> awaited_;  // Jobs that run elsewhere.
  std::map<JobId, Fulfiller> cancellers_;  // Jobs that run here.
  kj::PromiseFulfillerPair<void> failure_ = kj::newPromiseAndFulfiller<void>();
  std::vector<std::shared_ptr<void>> kept_;
  Tasks tasks_;
};

// An object that only one loop's thread may touch. Any thread may copy this, and send it work.
template <class Object>
class Remote {
public:
  // The object must last for as long as that loop runs tasks.
  Remote(TaskLoop::Port port, Object* object) : port_(std::move(port)), object_(object) {}

  // Has that loop make the object, from itself and `arguments`, and keep it.
  template <class... Arguments>
  static Remote make(const TaskLoop::Port& port, Arguments... arguments) {
    auto storage = std::make_shared<Storage>();
    Object* object = &storage->object;
    port->push([storage = std::move(storage),
                ... arguments = std::move(arguments)](TaskLoop& there) mutable {
      std::construct_at(&storage->object, there, std::move(arguments)...);
      storage->made = true;
      there.keep(std::move(storage));
    });
    return {port, object};
  }

  template <class Use>
  void post(Use use) const {
    port_->push([object = object_, use = std::move(use)](TaskLoop&) { use(*object); });
  }

  // As TaskLoop::runOn.
  template <class Use>
  kj::Promise<void> run(TaskLoop& caller, Use use) const {
    return caller.runOn(port_, [object = object_, use = std::move(use)] { return use(*object); });
  }

  [[nodiscard]] const TaskLoop::Port& port() const { return port_; }

private:
  // Gives the object its address before it is made.
  struct Storage {
    Storage() {}  // NOLINT(modernize-use-equals-default): the union would delete it.
    Storage(const Storage&) = delete;
    Storage& operator=(const Storage&) = delete;
    ~Storage() noexcept {
      if (made) {
        std::destroy_at(&object);
      }
    }

    union {
      Object object;
    };
    bool made = false;
  };

  TaskLoop::Port port_;
  Object* object_;
};

// A TaskLoop with a thread of its own. What its tasks throw ends it, and fails its owner's loop.
class LoopThread {
public:
  // The name shows in `top`, and has at most 15 bytes.
  LoopThread(const std::string& name, const TaskLoop& owner);
  LoopThread(const LoopThread&) = delete;
  LoopThread& operator=(const LoopThread&) = delete;
  ~LoopThread();

  [[nodiscard]] const TaskLoop::Port& port() const { return port_; }

private:
  void run(const std::string& name, const TaskLoop::Port& owner);

  TaskLoop::Port port_ = std::make_shared<Inbox<TaskLoop::Task>>();
  kj::PromiseFulfiller<void>* stop_ = nullptr;  // The thread's own.
  std::thread thread_;
};

}  // namespace heddle
