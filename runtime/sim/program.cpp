#include "runtime/sim/program.hpp"

#include "actors/appmaster/sdk/master_actor.hpp"
#include "actors/appmaster/sdk/worker_actor.hpp"
#include "actors/codec/signing.hpp"
#include "runtime/auth/dial.hpp"
#include "runtime/sim/driver.hpp"

namespace heddle::sim {

Program::Program(Stage& stage, wire::Launch::Reader launch, Driver& driver)
    : stage_(stage),
      container_(launch.getGrant().getContainer()),
      command_(Command::from(launch.getCommand())),
      driver_(driver) {}

std::string Program::variable(const std::string& name) const {
  std::string value;
  for (const std::string& entry : command_.environment) {
    value = entry.starts_with(name + "=") ? entry.substr(name.size() + 1) : value;
  }
  return value;
}

void Program::after(Duration delay, std::function<void()> action) {
  stage_.timeline.after(delay, [weak = weak_from_this(), action = std::move(action)] {
    if (const auto self = weak.lock(); self && !self->ended_) {
      const auto driver = self->driver_.shared_from_this();  // The action may end the container.
      action();
    }
  });
}

void Program::end(const Exit& exit) {
  if (!ended_) {
    driver_.onProgramEnded(exit);
  }
}

void Program::kill() {
  if (!std::exchange(ended_, true) && process_) {
    process_->kill();
  }
}

Process& Program::startActor(const std::string& name, const std::string& actor,
                             ActorFactory create) {
  process_ = Process::start(stage_, name, {{Address::kMain, actor, std::move(create)}});
  process_->onExit = [weak = weak_from_this()](int status) {
    if (const auto self = weak.lock()) {
      self->exit(status);
    }
  };
  process_->onCrash = [&stage = stage_, onExit = process_->onExit](const Error& error) {
    stage.applicationErrors.emplace_back(error.what());
    onExit(1);
  };
  process_->dial("manager", wire::Role::MANAGER,
                 Owned<wire::Identity>(
                     parseCredential(variable(kCredentialVariable))->getToken().getIdentity()));
  return *process_;
}

void Program::runMaster(const std::shared_ptr<Master>& master) {
  const AppId app = ContainerId::of(*container_).app;
  startActor("master-" + std::to_string(app.number), "master", [app, master](Context& context) {
    return std::make_unique<MasterActor>(context, app, master);
  });
}

Process& Program::worker() {
  if (!process_) {
    const ContainerId id = ContainerId::of(*container_);
    startActor(id.text(), "worker", [id](Context& context) {
      return std::make_unique<WorkerActor>(context, id);
    }).post(Address::kProcesses, openedBy(*identity(wire::Role::WORKER)));
  }
  return *process_;
}

void Program::send(std::string_view message) {
  worker().post(Address::kProcesses,
                Message::build([&](Draft out) { out.setNote(*dataNote(message)); }));
}

void Program::listen(std::function<void(std::string_view)> onMessage) {
  worker().onLocalMessage = [this, onMessage = std::move(onMessage)](const Message& note) {
    after({}, [note, onMessage] { onMessage(view(note->getNote().getData())); });
  };
}

void Program::finish() {
  worker().post(Address::kProcesses, Message::build([](Draft out) { out.setDrain(); }));
}

}  // namespace heddle::sim
