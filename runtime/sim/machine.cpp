#include "runtime/sim/machine.hpp"

#include "actors/node/agent.hpp"
#include "actors/node/keeper.hpp"

namespace heddle::sim {
namespace {

constexpr Duration kGrace{5000};

Owned<wire::NodeSettings> settingsFor(wire::NodeSpec::Reader spec) {
  return Owned<wire::NodeSettings>::build([&](auto out) {
    auto gpus = out.initGpus(Resources::from(spec.getCapacity()).get(kGpu));
    for (unsigned number = 0; number < gpus.size(); ++number) {
      gpus.set(number, std::to_string(number));
    }
  });
}

}  // namespace

Machine::Machine(Stage& stage, Checker& checker, const Programs& programs,
                 Owned<wire::NodeSpec> spec, std::string nodeKey)
    : stage_(stage),
      checker_(checker),
      programs_(programs),
      spec_(std::move(spec)),
      name_(str(spec_->getName())),
      nodeKey_(std::move(nodeKey)) {}

void Machine::start() {
  startKeeper();
  if (stage_.find(name_)) {
    return;
  }
  const auto agent =
      Process::start(stage_, name_, {{Address::kMain, "node", [this](Context& context) {
                                        return std::make_unique<node::Agent>(
                                            context, spec_, nodeKey_, settingsFor(*spec_));
                                      }}});
  agent->onCrash = [this](const std::string& what) { recover(what); };
  agent->dial(keeperName(), wire::Role::KEEPER, identity(wire::Role::AGENT));
  agent->dial("manager", wire::Role::MANAGER, identity(wire::Role::NODE, name_));
}

void Machine::startKeeper() {
  if (stage_.find(keeperName())) {
    return;
  }
  const auto keeper =
      Process::start(stage_, keeperName(), {{Address::kMain, "keeper", [](Context& context) {
                                               return std::make_unique<node::Keeper>(context);
                                             }}});
  keeper->onCrash = [this](const std::string& what) {
    killKeeper();
    recover(what);
  };
  keeper->onLocalMessage = [this](const Message& order) { obey(order); };
}

void Machine::obey(const Message& order) {
  if (blocks_.obey(order)) {
    return;
  }
  if (order->isLaunch()) {
    launch(*blocks_.expand(order->getLaunch()));
  } else if (order->isConfigure()) {
    setHealthProblem(healthProblem_);
  } else if (const auto found = running_.find(ContainerId::from(order->getStop().getContainer()));
             found != running_.end()) {
    const auto stop = order->getStop();
    found->second->stop(Exit::imposed(stop.getReason(), str(stop.getDiagnostics())),
                        Duration(stop.getGraceMs()));
  }
}

void Machine::setHealthProblem(std::string healthProblem) {
  healthProblem_ = std::move(healthProblem);
  tellKeeper(Message::build([&](Draft out) { out.setHealthProblem(healthProblem_); }));
}

void Machine::tellKeeper(const Message& news) {
  stage_.processes.at(keeperName())->post(Address::kProcesses, news);
}

void Machine::recover(const std::string& what) {
  stage_.require(what == kInjectedCrash, [&] { return name_ + " crashed: " + what; });
  stage_.timeline.after(kRestartDelay, [this] { start(); });
}

void Machine::killKeeper() {
  stage_.processes.at(keeperName())->kill();
  checker_.excuse(name_);
  forEach([](Program& program) {
    program.end(Exit::imposed(wire::ExitReason::LOST, "its keeper died"));
  });
  stage_.timeline.after(kRestartDelay, [this] {
    if (stage_.find(name_)) {
      startKeeper();
    }
  });
}

void Machine::forEach(const std::function<void(Program&)>& action) {
  for (const auto& [id, program] : std::map(running_)) {
    action(*program);
  }
}

void Machine::launch(wire::Launch::Reader launch) {
  const auto container = launch.getGrant().getContainer();
  const Report started = startedReport(launch, stage_.wallClock(keeperName()));
  const auto program = std::make_shared<Program>(
      stage_, launch, [this, started](const Exit& exit) { onEnded(started, exit); });
  running_.emplace(ContainerId::of(container), program);
  used_ += Resources::from(container.getSize());
  checker_.onStarted(*program, used_, Resources::from(spec_->getCapacity()));

  const size_t gpusBefore = gpusInUse_.size();
  std::ranges::copy(strings(launch.getGpus()), std::inserter(gpusInUse_, gpusInUse_.end()));
  stage_.require(std::cmp_equal(gpusInUse_.size() - gpusBefore,
                                Resources::from(container.getSize()).get(kGpu)),
                 [&] { return name_ + " did not give a container GPUs of its own"; });
  if (failsLaunches) {
    program->end(Exit::imposed(wire::ExitReason::NODE_FAILED, "a simulated fault"));
    return;
  }

  const Command& command = program->command();
  const auto code = programs_.find(command.arguments.empty() ? "" : command.arguments.front());
  if (code == programs_.end()) {
    program->end(
        {wire::ExitReason::LAUNCH_FAILED, kNotFoundStatus, "there is no such simulated program"});
    return;
  }
  if (command.timeLimit.count() > 0) {
    program->after(command.timeLimit, [&late = *program] {
      late.stop(Exit::imposed(wire::ExitReason::TIMED_OUT, ""), kGrace);
    });
  }
  try {
    code->second(*program);
  } catch (const std::exception& misuse) {
    program->end({wire::ExitReason::EXITED, 2, misuse.what()});
  }
}

void Machine::onEnded(const Report& started, const Exit& exit) {
  const ContainerId id = ContainerId::of(*started);
  running_.erase(id);
  used_ -= Resources::from(started->getContainer().getSize());
  for (const auto gpu : started->getGpus()) {
    gpusInUse_.erase(str(gpu));
  }
  checker_.onEnded(id, exit);
  const Report ended = endedReport(started, exit, stage_.wallClock(keeperName()));
  tellKeeper(Message::build([&](Draft out) { out.setContainerEnded(*ended); }));
}

}  // namespace heddle::sim
