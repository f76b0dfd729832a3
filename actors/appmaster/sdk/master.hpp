#pragma once

#include <map>
#include <string>
#include <vector>

#include "actors/model/command.hpp"
#include "actors/model/exit.hpp"
#include "actors/model/ids.hpp"
#include "actors/model/resources.hpp"

// What the author of an application works with. docs/sdk.md is the guide.
namespace heddle {

// Tasks that share a group's name run on one node or rack or, if `apart`, each on its own.
struct Group {
  std::string name;
  bool apart = false;
  bool byRack = false;

  void write(wire::Group::Builder out) const {
    out.setName(name);
    out.setApart(apart);
    out.setByRack(byRack);
  }
};

// A piece of work that needs one container.
struct Task {
  uint64_t id = 0;  // The author's own; it comes back with the container.
  Resources size;
  int32_t priority = 0;              // Lower goes first.
  std::vector<std::string> hosts{};  // Preferred nodes.
  bool strict = false;               // Run on one of `hosts` or `racks`, or not at all.
  std::vector<std::string> racks{};
  std::string label{};
  std::chrono::milliseconds timeLimit{0};  // Zero: none.
  Group group{};
};

struct Container {
  ContainerId id;
  std::string node;
  Resources size;
  Task task;
  bool inherited = false;  // An earlier attempt started it, so `task` has only its size.
  float progress = 0;      // As its worker last reported,
  std::string error{};     // and likewise.
};

struct NodeInfo {
  std::string rack;
  std::string label;
  wire::NodeState state = wire::NodeState::RUNNING;
  Resources capacity;
  Resources used;  // This and `containers` are as of the node's last change of state.
  uint32_t containers = 0;

  [[nodiscard]] bool usable() const {
    return state == wire::NodeState::RUNNING || state == wire::NodeState::SUSPECT;
  }
};

// What a master can do. Use it only inside a callback.
class Application {
public:
  virtual ~Application() = default;

  virtual void request(Task task) = 0;

  // So many like `task`, with its id and the following ones, allocated all at once or not at all.
  virtual void requestGang(Task task, uint32_t size) = 0;

  // Nodes and racks to stay off from now on, in place of the last list.
  virtual void avoid(std::vector<std::string> places) = 0;

  virtual void cancel(uint64_t taskId) = 0;
  virtual void launch(const Container& container, const Command& command) = 0;
  virtual void release(const Container& container) = 0;
  virtual void send(const Container& container, std::string_view message) = 0;
  virtual void setProgress(float fraction) = 0;
  // The http or https address of the master's own UI, for the console to link to.
  virtual void setLink(const std::string& url) = 0;

  // Ends the application, and stops what it still runs. Zero is success.
  virtual void finish(int exitCode, const std::string& diagnostics) = 0;

  [[nodiscard]] virtual AppId id() const = 0;
  [[nodiscard]] virtual uint32_t attempt() const = 0;
  [[nodiscard]] virtual Resources headroom() const = 0;
  [[nodiscard]] virtual const std::map<std::string, NodeInfo>& nodes() const = 0;
  [[nodiscard]] virtual const std::map<ContainerId, Container>& containers() const = 0;
};

// An application's decisions. Callbacks come one at a time, and must not block for long. One that
// throws ends the attempt.
class Master {
public:
  virtual ~Master() = default;

  // Once for each attempt. Containers kept from the last one are already in `app.containers()`.
  virtual void onStart(Application& app) = 0;

  // Launch the container or release it.
  virtual void onAllocated(Application& app, const Container& container) = 0;

  // One of these two is called, once, for each container that was launched or inherited. A task
  // that its queue or the nodes could never take also fails, with no container but for `task`.
  virtual void onCompleted(Application& app, const Container& container) = 0;
  virtual void onFailed(Application& app, const Container& container, const Exit& exit) = 0;

  // A container of an earlier attempt turned up after onStart.
  virtual void onInherited(Application& /*app*/, const Container& /*container*/) {}

  virtual void onMessage(Application& /*app*/, const Container& /*from*/,
                         std::string_view /*message*/) {}

  // A worker reported progress or an error.
  virtual void onStatus(Application& /*app*/, const Container& /*container*/) {}

  virtual void onNodeChanged(Application& /*app*/, const std::string& /*name*/) {}

  // The container will be taken back after the grace period, unless enough else is released.
  virtual void onPreemptionWarning(Application& /*app*/, const Container& /*container*/) {}

  // About once in each `tickInterval`, which may be from a millisecond to a second.
  virtual void onTick(Application& /*app*/) {}
  [[nodiscard]] virtual std::chrono::milliseconds tickInterval() const {
    return std::chrono::seconds(1);
  }

  // The application was killed and its workers are being stopped. Call `finish` within the grace.
  virtual void onShutdownRequested(Application& app) { app.finish(1, "shut down"); }

  // The last call.
  virtual void onExit(Application& /*app*/) {}
};

}  // namespace heddle
