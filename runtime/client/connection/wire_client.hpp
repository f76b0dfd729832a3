#pragma once

#include "actors/appmaster/sdk/master.hpp"
#include "runtime/client/submit/environment.hpp"
#include "runtime/client/submit/uploads.hpp"
#include "runtime/config/home.hpp"

namespace heddle {

using AppReport = Owned<wire::AppReport>;
using TaskReport = Owned<wire::Task>;

bool isFinished(wire::AppReport::Reader report);

// How many of a batch's tasks have succeeded, failed or been stopped.
uint32_t resultsOf(wire::AppReport::Reader report);

// Gives `send` each of the requests that upload a batch's lines.
void uploadLines(const std::string& key, std::string_view lines,
                 const std::function<void(const Message&)>& send);

// With what a node's answer to `readUsage` adds.
Report withUsage(const Report& report, Received answer);

struct Submission {
  struct Batch {
    uint32_t firstTask = 0;
    uint32_t tasks = 1;
    uint32_t retries = 0;
    std::string lines{};  // One for each task, each ended by a line feed; or none.
  };

  struct Constraints {
    std::string label{};
    std::vector<std::string> hosts{};
    std::vector<std::string> racks{};
    bool strict = false;
    std::vector<std::string> avoid{};
    bool gang = false;
    Group group{};
  };

  wire::MasterKind master = wire::MasterKind::MANAGED;
  std::string name{};
  std::string queue{};
  int32_t priority = 0;
  Command command{};
  Resources size{};  // A zero dimension gets its default.
  uint32_t maxAttempts = 2;
  bool keepContainers = false;
  Batch batch{};
  Constraints constraints{};  // For each task, or for the managed master.
  std::vector<AppId> after{};
  std::vector<Shipment> files{};

  // All but `files`.
  void write(wire::AppSpec::Builder out) const;
};

// A user's view of a cluster. Calls block, and throw Error with the manager's reason. `watch` and
// `why` only ask, and give their answers through `loop().wait`.
class Client {
public:
  explicit Client(Home home = Home::forClient(),
                  Session::AtFirst atFirst = Session::AtFirst::kFailFast);
  Client(const Client&) = delete;
  Client& operator=(const Client&) = delete;
  ~Client();

  AppReport submit(const Submission& submission);
  AppReport status(const AppId& app) { return loop_.wait(watch(app, 0)); }
  kj::Promise<AppReport> watch(const AppId& app, uint64_t seenVersion);
  kj::Promise<Owned<wire::Explanation>> why(const AppId& app);

  // Returns once the manager has stored the kill. False if the application had already ended.
  bool tryKill(const AppId& app);
  // The same, and also for a callback of the loop, where nothing may block. The kill then goes on
  // in the background, whatever becomes of the promise, and the destructor waits for it.
  kj::Promise<void> kill(const AppId& app);

  std::vector<AppReport> apps();
  std::vector<Owned<wire::NodeReport>> nodes();
  std::vector<Report> containers(const AppId& app);
  // Asks the nodes what the running ones use now. A node that is away leaves its reports as they
  // are.
  void addUsage(std::vector<Report>& containers);
  // Nothing if it has no stored end.
  Report endedContainer(const ContainerId& id);
  // One page of the containers that are paused until their output is fetched.
  kj::Promise<std::vector<Report>> awaitingReader(const AppId& app, const ContainerId& after = {});
  std::vector<TaskReport> openTasks(const AppId& app);

  // One page of results, in the order they were recorded.
  std::vector<TaskReport> results(const AppId& app, uint32_t from);

  template <class Fill>
  Message call(const Fill& fill) {
    return loop_.wait(control_.call(Message::build(fill)));
  }

  EventLoop& loop() { return loop_; }
  Session& control() { return control_; }
  Session& bulk() { return bulk_; }
  [[nodiscard]] const Home& home() const { return home_; }

private:
  kj::Promise<void> renewIfDue();
  kj::Promise<void> keepRenewing();

  Home home_;
  EventLoop loop_;
  Session control_;
  Session bulk_;
  Tasks renewals_;
  kj::Promise<void> kills_ = kj::READY_NOW;
};

}  // namespace heddle
