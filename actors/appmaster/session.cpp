#include "actors/appmaster/session.hpp"

#include "actors/model/error.hpp"
#include "actors/model/limits.hpp"
#include "actors/model/text.hpp"

namespace heddle {

void MasterSession::receive(Address from, Received message) {
  if (!manager_.hear(from, message)) {
    return;
  }
  switch (message.which()) {
    case wire::Message::OPENED:
      registered_ = false;
      manager_.send([&](Draft out) {
        auto request = out.initRegisterMaster();
        app_.write(request.initApp());
        copyValuesInto(request.initHeld(held_.size()), held_);
      });
      break;
    case wire::Message::MASTER_REGISTERED: resume(message.getMasterRegistered()); break;
    case wire::Message::GRANTED:
      hold(message.getGranted().getContainer());
      onGranted(message.getGranted());
      break;
    case wire::Message::INHERITED:
      if (!held_.contains(ContainerId::of(message.getInherited()))) {
        hold(message.getInherited());
        onInherited(message.getInherited());
      }
      break;
    case wire::Message::CONTAINER_ENDED:
      if (const auto id = ContainerId::of(message.getContainerEnded()); held_.erase(id) > 0) {
        released_.erase(id);
        onEnded(message.getContainerEnded());
      }
      break;
    default: onOther(message);
  }
}

void MasterSession::resume(uint32_t attempt) {
  registered_ = true;
  for (const ContainerId& id : released_) {
    tell([&](Draft out) { id.write(out.initRelease()); });
  }
  if (finish_) {
    tell([&](Draft out) { out.setFinish(*finish_); });
  } else {
    onRegistered(attempt);
  }
}

void MasterSession::hold(wire::Container::Reader container) {
  held_.emplace(ContainerId::of(container), Owned<wire::Container>(container));
}

void MasterSession::launch(wire::Grant::Reader grant, const Command& command) {
  tell([&](Draft out) {
    out.initLaunch().setGrant(grant);
    command.write(out.getLaunch().initCommand());
    if (sizeInBytes(out.asReader()) > limits::kCommandBytes) {
      throw Error("a command and its environment may not exceed {} MiB",
                  limits::kCommandBytes / limits::kMib);
    }
  });
}

void MasterSession::release(const ContainerId& id) {
  if (held_.contains(id) && released_.insert(id).second) {
    tell([&](Draft out) { id.write(out.initRelease()); });
  }
}

void MasterSession::finish(bool succeeded, int exitCode, const std::string& diagnostics) {
  if (finish_) {
    return;
  }
  finish_ = Owned<wire::Outcome>::build([&](auto out) {
    out.setState(succeeded ? wire::AppState::SUCCEEDED : wire::AppState::FAILED);
    out.setExitCode(exitCode);
    out.setDiagnostics(clipped(diagnostics));
  });
  tell([&](Draft out) { out.setFinish(*finish_); });
}

}  // namespace heddle
