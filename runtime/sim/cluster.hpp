#pragma once

#include <deque>

#include "runtime/client/connection/reports.hpp"
#include "runtime/client/submission.hpp"
#include "runtime/sim/machine.hpp"

namespace heddle::manager {
struct Settings;
}  // namespace heddle::manager

namespace heddle::sim {

struct Setup {
  uint64_t seed = 1;
  int nodes = 3;  // Named node-1 and so on, two to a rack: rack-1, rack-2 ...
  Resources nodeSize{2000, 4096};
  std::string config{};                         // As TOML.
  std::map<std::string, std::string> labels{};  // By node.
  std::function<void(const std::string&)> tracer{};
  bool actsLarge = false;  // The manager treats each node as it would some thousands.
};

// A whole cluster of production actors on one thread, in virtual time. Every call that lets time
// pass throws Error as soon as one of Heddle's promises is broken. docs/faults.md is the guide.
//
// Its processes are "manager", "node-1", "node-1.keeper", "client", and "master-7" for the
// master of application 7.
class Cluster {
public:
  using OnAnswer = std::function<void(const Message&)>;

  // Returns once the nodes have registered.
  explicit Cluster(Setup setup = {});
  Cluster(const Cluster&) = delete;
  Cluster& operator=(const Cluster&) = delete;
  ~Cluster();

  // What containers can run. There is already "sleep DURATION [STATUS]".
  void program(const std::string& name, Program::Code code) { programs_[name] = std::move(code); }
  void master(const std::string& name, const std::function<std::shared_ptr<Master>()>& create);

  // As a user. These let time pass until the manager answers, and throw if it refuses.
  AppId submit(const Submission& submission);
  AppReport status(const AppId& app);
  AppReport await(const AppId& app);
  void killApp(const AppId& app);
  void move(const AppId& app, const std::string& queue);
  void reload(const std::string& toml);
  std::string why(const AppId& app);
  Message call(const Message& request);

  // Starts one more node, as the setup would have. It has yet to register.
  void addNode();
  void addNode(const Owned<wire::NodeSpec>& spec);

  // Runs a master in a process of the user's own, as runUnmanaged would.
  AppId submitUnmanaged(const std::shared_ptr<Master>& master);

  // Starts a process with one actor of the test's own, which dials the manager as `who`.
  std::shared_ptr<Process> connect(const std::string& name, const Owned<wire::Identity>& who,
                                   ActorFactory create);

  // `submit` and `call`, without waiting.
  void submitLater(const Submission& submission, OnAnswer onAnswer);
  void callLater(const Message& request, OnAnswer onAnswer);

  void runFor(Duration duration);
  void runUntil(const std::function<bool()>& done, Duration limit = std::chrono::minutes(10));

  // Runs until every application has finished and all capacity has returned.
  void settle(Duration limit = std::chrono::minutes(15));

  // Faults. A killed process stays dead until `start`; one whose actor crashes is supervised.
  void kill(const std::string& process);
  void start(const std::string& process);
  void crash(const std::string& processAndActor) { stage_.doomedActors.insert(processAndActor); }
  void mute(const std::string& process);  // For the rest of its life, it hears but sends nothing.
  void skewClock(const std::string& process, Duration by) { stage_.skews[process] = by; }
  Network& network() { return stage_.network; }
  Machine& machine(const std::string& node) {
    return *std::ranges::find(machines_, node, &Machine::name);
  }
  Disk& disk() { return *disk_; }

  // Starts a second manager while the first runs on, unaware, with the connections that it has.
  void failOver();

  // Ends every lasting fault, and starts whatever is dead.
  void mend();

  // Does something so many steps from now, which may be in the middle of an exchange.
  void afterSteps(uint64_t steps, std::function<void()> action) {
    actions_.emplace(steps_ + steps, std::move(action));
  }

  [[nodiscard]] bool isAlive(const std::string& process) const {
    return stage_.find(process) != nullptr;
  }
  [[nodiscard]] size_t running() const;
  [[nodiscard]] size_t runningOn(const std::string& node) const;
  [[nodiscard]] size_t starts() const { return checker_.starts(); }
  [[nodiscard]] std::vector<TaskReport> results(const AppId& app) const;
  [[nodiscard]] const std::vector<std::string>& applicationErrors() const {
    return stage_.applicationErrors;
  }
  void overhear(std::function<void(Received)> listener) {
    stage_.eavesdropper = std::move(listener);
  }
  // For checks that run within a step, where an exception would pass for an actor's crash. The call
  // that is letting time pass throws the first such failure.
  void fail(const std::string& what) {
    stage_.require(false, [&] { return what; });
  }

  // It must last for as long as time is let pass.
  void observe(Observer& observer) { stage_.observer = &observer; }
  Timeline& timeline() { return stage_.timeline; }

private:
  void startManager();
  void startClient();
  bool step(Duration limit);
  Message wait(const std::function<void(OnAnswer)>& ask);

  Setup setup_;
  Stage stage_;
  std::shared_ptr<Disk> disk_ = std::make_shared<Disk>(stage_.timeline);
  Checker checker_{stage_, *disk_};
  std::unique_ptr<const manager::Settings> settings_;
  Programs programs_;
  std::deque<Machine> machines_;
  std::vector<std::shared_ptr<Process>> formerManagers_;
  std::map<uint32_t, OnAnswer> calls_;
  uint32_t lastCall_ = 0;
  uint64_t steps_ = 0;
  std::multimap<uint64_t, std::function<void()>> actions_;
};

// A batch of tasks that each run `command`, which is split at spaces.
Submission batch(uint32_t tasks, const std::string& command);

// For `call`. With a deadline of zero, there is none.
Message drainRequest(const std::string& node, Duration deadline);

// An application whose managed master is the program of this name.
Submission managed(const std::string& master);

}  // namespace heddle::sim
