// The part of MasterHandler that serves masters which talk to nodes, and not to the manager.
#include "actors/manager/admission.hpp"
#include "actors/manager/handlers/master_handler.hpp"
#include "actors/model/error.hpp"
#include "actors/model/store_keys.hpp"
#include "actors/model/text.hpp"

namespace heddle::manager {

bool MasterHandler::receiveFromNode(Address from, wire::Identity::Reader who, Received message) {
  if (message.isForMaster()) {
    try {
      serveThrough(from, view(who.getName()), message);
    } catch (const Error& error) {
      cluster_.exchange.send(from, refusal(message.getCall(), clipped(error.what())));
    }
    return true;
  }
  const bool speaks = message.isRegisterMaster() || sessions_.contains(from);
  if (speaks) {
    receive(from, who, message);
  }
  return speaks && !message.isClosed();
}

void MasterHandler::serveThrough(Address node, std::string_view name, Received message) {
  const auto request = message.getForMaster();
  const ContainerId master = ContainerId::from(request.getMaster());
  const ContainerId id = ContainerId::from(request.getContainer());
  App* app = cluster_.findApp(master.app);
  if (app == nullptr || !app->attempt().runsIn(master) ||
      app->attempt().state == AttemptState::ENDED) {
    throw Error("the master's attempt is over");
  }
  const std::string unknown = fmt::format("{} is not this application's on {}", id.text(), name);
  const auto answer = [this, node, call = message.getCall(), unknown,
                       own = std::string(name)](wire::ContainerReport::Reader report) {
    if (view(report.getContainer().getNode()) != own) {
      cluster_.exchange.send(node, refusal(call, unknown));
      return;
    }
    cluster_.exchange.send(node, [&](Draft out) {
      out.setCall(call);
      out.setContainerChanged(report);
    });
  };
  const Containers::Row* row = containers_.find(id);
  if (id.app != app->id ||
      (row != nullptr && view(row->report.unpacked()->getContainer().getNode()) != name)) {
    throw Error("{}", unknown);
  }
  if (row == nullptr) {
    const std::string key = keys::container(id);
    cluster_.journal.read(key, keys::after(key), [answer](wire::Page::Reader page) {
      const auto found = page.getEntries();
      answer(found.size() > 0 ? found[0].getRecord().getContainer() : *Report());
    });
    return;
  }
  const Report report = row->report.unpacked();
  if (request.isLaunch()) {
    const auto launch = request.getLaunch();
    const auto grant = Owned<wire::Grant>(launch.getGrant()).with([&](auto out) {
      out.setContainer(report->getContainer());
    });
    if (!verifyGrant(deriveNodeKey(cluster_.settings.signingKey, name), *grant)) {
      throw Error("that is not the token of {}", id.text());
    }
    admitFiles(launch.getFiles());
    containers_.launch(*app, *grant,
                       {.command = Command::from(launch.getCommand()), .files = launch.getFiles()});
  } else if (request.isRelease()) {
    containers_.stop(id, wire::ExitReason::RELEASED, "");
  }
  answer(*report);
}

}  // namespace heddle::manager
