#pragma once

#include "actors/core/blocks.hpp"
#include "runtime/sim/checker.hpp"

namespace heddle::sim {

using Programs = std::map<std::string, Program::Code>;

// A node's machine: its agent, its keeper, and the containers under that.
class Machine {
public:
  Machine(Stage& stage, Checker& checker, const Programs& programs, Owned<wire::NodeSpec> spec,
          std::string nodeKey);

  // Starts the agent and the keeper, whichever is not running.
  void start();
  void killKeeper();
  // As its health checks would report it. Empty: healthy.
  void setHealthProblem(std::string healthProblem);

  [[nodiscard]] size_t running() const { return running_.size(); }
  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] std::string keeperName() const { return name_ + ".keeper"; }

  // Calls `action` on each running container.
  void forEach(const std::function<void(Program&)>& action);

  bool failsLaunches = false;

private:
  void obey(const Message& order);
  void tellKeeper(const Message& news);
  void startKeeper();
  void launch(wire::Launch::Reader launch);
  void onEnded(const Report& started, const Exit& exit);
  void recover(const std::string& what);

  Stage& stage_;
  Checker& checker_;
  const Programs& programs_;
  Owned<wire::NodeSpec> spec_;
  std::string name_;
  std::string nodeKey_;
  std::map<ContainerId, std::shared_ptr<Program>> running_;
  KeptBlocks blocks_;
  Resources used_;
  std::set<std::string> gpusInUse_;
  std::string healthProblem_;
};

}  // namespace heddle::sim
