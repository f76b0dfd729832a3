#include "actors/appmaster/session.hpp"

#include "actors/appmaster/inbox.hpp"
#include "actors/model/error.hpp"
#include "actors/model/limits.hpp"
#include "actors/model/text.hpp"

namespace heddle {
namespace {

ContainerId firstOfGang(wire::Container::Reader member) {
  ContainerId id = ContainerId::of(member);
  id.number -= member.getGangRank();
  return id;
}

}  // namespace

void MasterSession::receive(Address from, Received message) {
  if (!manager_.hear(from, message)) {
    return;
  }
  if (!takes<SessionFromManager>(message)) {
    onOther(message);
    return;
  }
  switch (kindIn<SessionFromManager>(message)) {
    case SessionFromManager::OPENED:
      registered_ = std::exchange(skipsRegistration_, false);
      if (!registered_) {
        sendRegistration();
      }
      break;
    case SessionFromManager::MASTER_REGISTERED: resume(message.getMasterRegistered()); break;
    case SessionFromManager::GRANTED:
      hold(message.getGranted().getContainer());
      if (message.getGranted().getContainer().getGangSize() > 0) {
        receiveGangMember(message.getGranted());
      } else {
        onGranted(message.getGranted());
      }
      break;
    case SessionFromManager::INHERITED:
      if (!held_.contains(ContainerId::of(message.getInherited()))) {
        hold(message.getInherited());
        onInherited(message.getInherited());
      }
      break;
    case SessionFromManager::CONTAINER_ENDED: receiveEnd(message.getContainerEnded()); break;
    case SessionFromManager::RESIZED: receiveResized(message.getResized()); break;
  }
}

void MasterSession::sendRegistration() {
  manager_.send([&](Draft out) {
    auto request = out.initRegisterMaster();
    appId().write(request.initApp());
    master_.write(request.initMaster());
    auto held = request.initHeld(held_.size());
    for (unsigned index = 0; const auto& [id, container] : held_) {
      held.setWithCaveats(index++, *container.unpacked());
    }
    addToRegistration(request);
  });
}

void MasterSession::receiveGangMember(wire::Grant::Reader grant) {
  const auto container = grant.getContainer();
  Gang& gang = gangs_[firstOfGang(container)];
  ++gang.held;
  gang.toCome = container.getGangSize() - container.getGangRank() - 1;
  if (gang.broken) {
    release(ContainerId::of(container));
    return;
  }
  gang.arriving.emplace_back(grant);
  if (gang.arriving.size() < container.getGangSize()) {
    return;
  }
  const auto members = std::exchange(gang.arriving, {});
  gang.peers = {"HEDDLE_GANG_HOSTS=", "HEDDLE_GANG_NODES="};
  for (const auto& member : members) {
    const char* comma = &member == &members.front() ? "" : ",";
    gang.peers[0] += comma + str(member->getHost());
    gang.peers[1] += comma + str(member->getContainer().getNode());
  }
  for (const auto& member : members) {
    onGranted(*member);
  }
}

void MasterSession::receiveEnd(wire::ContainerReport::Reader report) {
  const auto entry = held_.extract(ContainerId::of(report));
  if (!entry) {
    return;
  }
  released_.erase(entry.key());
  wantedSizes_.erase(entry.key());
  if (const auto found =
          gangs_.empty() ? gangs_.end() : gangs_.find(firstOfGang(*entry.mapped().unpacked()));
      found != gangs_.end()) {
    Gang& gang = found->second;
    if (!gang.arriving.empty()) {
      gang.broken = true;
      for (const auto& member : std::exchange(gang.arriving, {})) {
        release(ContainerId::of(member->getContainer()));
      }
      onGangBroken();
    }
    if (--gang.held == 0 && gang.toCome == 0) {
      gangs_.erase(found);
    }
  }
  onEnded(report);
}

void MasterSession::resume(uint32_t attempt) {
  for (auto& [first, gang] : gangs_) {
    gang.toCome = 0;  // Grants that were sent on the last connection will not arrive.
  }
  std::erase_if(gangs_, [](const auto& gang) { return gang.second.held == 0; });
  registered_ = true;
  for (const ContainerId& id : released_) {
    tell([&](Draft out) { id.write(out.initRelease()); });
  }
  for (const auto& [id, wanted] : wantedSizes_) {
    sendResize(id, wanted);
  }
  if (finish_) {
    tell([&](Draft out) { out.setFinish(*finish_); });
  } else {
    onRegistered(attempt);
  }
}

void MasterSession::hold(wire::Container::Reader container) {
  held_.emplace(ContainerId::of(container), Packed<wire::Container>(container));
}

void MasterSession::launch(wire::Grant::Reader grant, Command command) {
  const auto container = grant.getContainer();
  if (const auto gang = gangs_.find(firstOfGang(container)); gang != gangs_.end()) {
    auto& environment = command.environment;
    environment.insert(environment.end(), gang->second.peers.begin(), gang->second.peers.end());
    environment.push_back(fmt::format("HEDDLE_GANG_RANK={}", container.getGangRank()));
    environment.push_back(fmt::format("HEDDLE_GANG_SIZE={}", container.getGangSize()));
  }
  const size_t size = flatSize(command);
  const size_t texts = command.arguments.size() + command.environment.size();
  if (size + command.directory.size() + (texts * sizeof(capnp::word)) > limits::kCommandBytes) {
    throw Error("a command and its environment may not exceed {} MiB",
                limits::kCommandBytes / limits::kMib);
  }
  if (!registered()) {
    return;  // The grant is revoked when this master next registers.
  }
  const Patched patched = size < PatchMaker::kSmallBytes
                              ? Patched()
                              : patches_.describe(flatten(command), lastBlockId_);
  if (patched) {
    sentBlocks_.share(exchange(), manager_.address(), patched.block, appId().number);
    command.arguments.clear();
    command.environment.clear();
  }
  tell([&](Draft out) {
    out.initLaunch().setGrant(grant);
    command.write(out.getLaunch().initCommand());
    if (patched) {
      out.getLaunch().setCommandPatch(*patched.patch);
    }
  });
}

void MasterSession::release(const ContainerId& id) {
  if (held_.contains(id) && released_.insert(id).second) {
    tell([&](Draft out) { id.write(out.initRelease()); });
  }
}

void MasterSession::resize(const ContainerId& id, const Resources& size) {
  if (held_.contains(id)) {
    sendResize(id, wantedSizes_[id] = WantedSize{size, ++lastResizeTicket_});
  }
}

void MasterSession::sendResize(const ContainerId& id, const WantedSize& wanted) {
  tell([&](Draft out) {
    auto request = out.initResize();
    id.write(request.initContainer());
    wanted.size.write(request.initSize());
    request.setTicket(wanted.ticket);
  });
}

// After an outage, a new size may be told first, and the repeated wish for it answered afterwards.
void MasterSession::receiveResized(wire::Resized::Reader news) {
  const auto held = held_.find(ContainerId::of(news.getContainer()));
  if (held == held_.end()) {
    return;
  }
  bool isNews = news.getContainer().getVersion() > held->second.unpacked()->getVersion();
  if (isNews) {
    held->second = Packed<wire::Container>(news.getContainer());
  }
  if (const auto wanted = wantedSizes_.find(held->first); wanted != wantedSizes_.end()) {
    wanted->second.changed = wanted->second.changed || isNews;
    if (wanted->second.ticket == news.getTicket()) {
      isNews = isNews || news.hasRefusal() || !wanted->second.changed;
      wantedSizes_.erase(wanted);
    }
  }
  if (isNews) {
    onResized(news);
  }
}

void MasterSession::finish(bool succeeded, int exitCode, const std::string& diagnostics) {
  finish(Owned<wire::Outcome>::build([&](auto out) {
    out.setState(succeeded ? wire::AppState::SUCCEEDED : wire::AppState::FAILED);
    out.setExitCode(exitCode);
    out.setDiagnostics(clipped(diagnostics));
  }));
}

void MasterSession::finish(Owned<wire::Outcome> outcome) {
  if (finish_) {
    return;
  }
  finish_ = std::move(outcome);
  tell([&](Draft out) { out.setFinish(*finish_); });
}

}  // namespace heddle
