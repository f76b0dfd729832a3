// The part of Containers that turns a grant into an order for its node.
#include <kj/encoding.h>

#include "actors/codec/signing.hpp"
#include "actors/model/keeper_version.hpp"
#include "actors/manager/lifecycle/container_lifecycle.hpp"
#include "actors/model/store_keys.hpp"

namespace heddle::manager {
namespace {

void addCredentials(const Settings& settings, const App& app, wire::Container::Reader container,
                    Command& command) {
  const ContainerId id = ContainerId::of(container);
  if (app.kind != MasterKind::BATCH) {
    const auto who =
        identity(container.getHoldsMaster() ? wire::Role::MASTER : wire::Role::WORKER, app.user)
            .with([&](auto out) { id.write(out.initContainer()); });
    const auto credential =
        Owned<wire::Credential>::build([&](auto out) { settings.writeCredential(*who, out); });
    command.environment.push_back(fmt::format("{}={}", kCredentialVariable,
                                              kj::encodeBase64(asData(credential.bytes())).cStr()));
  }
  if (container.getHoldsMaster()) {
    command.environment.push_back(
        fmt::format("{}={}", kPassVariable, settings.passFor(id, view(container.getNode()))));
  }
}

}  // namespace

void Containers::launch(App& app, wire::Grant::Reader grant, LaunchRequest request) {
  const ContainerId id = ContainerId::of(grant.getContainer());
  Row* row = id.app == app.id ? find(id) : nullptr;
  if (row == nullptr || !advance(kContainerTransitions, row->state, ContainerEvent::kLaunched)) {
    return;
  }
  --unlaunched_;
  const Report granted = row->report.unpacked();
  const auto container = granted->getContainer();
  const Report started = startedReport(container, cluster_.time().latest);
  app.footprint.add(*granted, -1);
  app.footprint.add(*started, 1);
  row->report = Packed(started);
  // The scheduler may have counted on the limit that was asked with.
  if (const std::chrono::milliseconds promised(container.getTimeLimitMs()); promised.count() > 0) {
    auto& limit = request.command.timeLimit;
    limit = limit.count() > 0 ? std::min(limit, promised) : promised;
  }
  sendLaunch(app, container, grant.getToken(), std::move(request));
}

void Containers::sendLaunch(const App& app, wire::Container::Reader container,
                            capnp::Data::Reader token, LaunchRequest request) {
  Command& command = request.command;
  Patched& texts = request.patched;
  // A batch master makes its own patches, and a managed master's launch has no like.
  if (!texts && app.kind != MasterKind::BATCH && !container.getHoldsMaster()) {
    texts = blocks_.describe(app, command);
    if (texts) {
      command.arguments.clear();
      command.environment.clear();
    }
  }
  addCredentials(cluster_.settings, app, container, command);
  const auto shipped = request.files.value_or(app.spec->getFiles());
  const Patched files = blocks_.describe(app, shipped);
  std::vector<Message> blocks;
  const Message order = Message::build([&](Draft out) {
    auto launch = out.initLaunch();
    launch.initGrant().setContainer(container);
    launch.getGrant().setToken(token);
    command.write(launch.initCommand());
    launch.setRemote(app.spec->getRemote());
    if (texts) {
      launch.setCommandPatch(*texts.patch);
      blocks.push_back(texts.block);
    }
    if (files) {
      launch.setFilesPatch(*files.patch);
      blocks.push_back(files.block);
    } else if (shipped.size() > 0) {
      launch.setFiles(shipped);
    }
    if (shipped.size() > 0) {
      launch.setInput(keys::input(app.user, app.submitKey));
    }
  });
  if (order.bytes().size() + sizeOnceApplied(*texts.patch) + sizeOnceApplied(*files.patch) >
      limits::kCommandBytes) {
    giveUp(ContainerId::of(container), wire::ExitReason::LAUNCH_FAILED,
           fmt::format("its command and environment exceed {} MiB",
                       limits::kCommandBytes / limits::kMib));
    return;
  }
  // If the node is away this goes nowhere, and the node disowns the container when it returns.
  const Node& node = *cluster_.findNode(view(container.getNode()));
  if (command.stdinSource == wire::StdinSource::STREAM &&
      node.keeperVersion < kKeeperVersionForStdin) {
    giveUp(ContainerId::of(container), wire::ExitReason::LAUNCH_FAILED,
           fmt::format("the keeper of {} is too old to pass stdin on; have it restarted, or add "
                       "'< /dev/null'",
                       view(container.getNode())));
    return;
  }
  blocks_.send(app, node, order, blocks);
  acknowledgeEnds(node.agent);
}

}  // namespace heddle::manager
