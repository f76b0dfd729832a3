#include "actors/manager/lifecycle/launch_blocks.hpp"

#include "actors/model/keeper_version.hpp"

namespace heddle::manager {

bool LaunchBlocks::obey(const App& app, Received order) {
  OfApp& own = apps_[app.id.number];
  const uint64_t id = order.isKeepBlock() ? order.getKeepBlock().getId() : order.getDropBlock();
  if (id == 0) {
    forgetMasters(app);
  } else if (const auto former = own.fromMaster.extract(id)) {
    own.bytesFromMaster -= former.mapped().bytes().size();
  }
  if (!order.isKeepBlock()) {
    return true;
  }
  const auto bytes = view(order.getKeepBlock().getBytes());
  const Message block = blockOf(++lastBlockId_, bytes);
  if (bytes.size() > limits::kCommandBytes ||
      own.bytesFromMaster + block.bytes().size() > kKeptBlockBytes) {
    return false;
  }
  own.bytesFromMaster += block.bytes().size();
  own.fromMaster.emplace(id, block);
  return true;
}

void LaunchBlocks::forgetMasters(const App& app) {
  if (const auto own = apps_.find(app.id.number); own != apps_.end()) {
    own->second.fromMaster.clear();
    own->second.bytesFromMaster = 0;
  }
}

Patched LaunchBlocks::resolve(const App& app, wire::Patch::Reader patch) {
  const auto& blocks = apps_[app.id.number].fromMaster;
  const auto found = blocks.find(patch.getBlock());
  if (found == blocks.end()) {
    return {};
  }
  return {found->second, Patch(patch).with([&](wire::Patch::Builder out) {
            out.setBlock(found->second->getKeepBlock().getId());
          })};
}

Patched LaunchBlocks::describe(const App& app, const Command& command) {
  return flatSize(command) < PatchMaker::kSmallBytes
             ? Patched()
             : apps_[app.id.number].commands.describe(flatten(command), lastBlockId_);
}

Patched LaunchBlocks::describe(const App& app, capnp::List<wire::ShippedFile>::Reader files) {
  return files.size() == 0 || sizeInBytes(files) < PatchMaker::kSmallBytes
             ? Patched()
             : apps_[app.id.number].files.describe(flatten(files), lastBlockId_);
}

void LaunchBlocks::send(const App& app, const Node& node, const Message& order,
                        const std::vector<Message>& blocks) {
  if (blocks.empty()) {
    outbox_.send(node.agent, order);
  } else if (node.keeperVersion >= kKeeperVersionForPatches) {
    const std::string name = std::string(node.name());
    apps_[app.id.number].nodes.insert(name);
    for (const Message& block : blocks) {
      nodes_[name].share(outbox_.exchange(), node.agent, block, app.id.number);
    }
    outbox_.send(node.agent, order);
  } else {
    KeptBlocks kept;
    std::ranges::for_each(blocks, [&](const Message& block) { kept.obey(block); });
    outbox_.send(node.agent, [&](Draft out) { out.setLaunch(*kept.expand(order->getLaunch())); });
  }
}

void LaunchBlocks::forget(const App& app) {
  if (const auto own = apps_.extract(app.id.number)) {
    for (const std::string& name : own.mapped().nodes) {
      nodes_.at(name).withdraw(outbox_.exchange(), app.id.number);
    }
  }
}

}  // namespace heddle::manager
