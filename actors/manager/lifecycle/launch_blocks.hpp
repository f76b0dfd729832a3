#pragma once

#include <map>
#include <set>

#include "actors/codec/patch.hpp"
#include "actors/core/blocks.hpp"
#include "actors/manager/outbox.hpp"
#include "actors/manager/state/apps/app.hpp"
#include "actors/manager/state/node.hpp"

namespace heddle::manager {

// Keeps one copy of what each application's launches have in common, and sends it once to each node
// that runs them.
class LaunchBlocks {
public:
  explicit LaunchBlocks(Outbox& outbox) : outbox_(outbox) {}

  // A master's `keepBlock` or `dropBlock`. False if it would have too much kept.
  bool obey(const App& app, Received order);
  // Drops the blocks that came from its master.
  void forgetMasters(const App& app);

  // A master's patch, with the manager's own id for its block. Nothing if that never arrived.
  Patched resolve(const App& app, wire::Patch::Reader patch);

  // A patch for what arrived whole. Nothing if it is better sent whole.
  Patched describe(const App& app, const Command& command);
  Patched describe(const App& app, capnp::List<wire::ShippedFile>::Reader files);

  // Sends a launch, after those of its blocks that the node lacks.
  void send(const App& app, const Node& node, const Message& order,
            const std::vector<Message>& blocks);

  // Drops all of its blocks, here and on the nodes.
  void forget(const App& app);

  [[nodiscard]] size_t appsWithBlocks() const { return apps_.size(); }

private:
  struct OfApp {
    std::map<uint64_t, Message> fromMaster;  // By the master's id.
    size_t bytesFromMaster = 0;
    PatchMaker commands;
    PatchMaker files;
    std::set<std::string> nodes;  // Those that were sent a block.
  };

  Outbox& outbox_;
  std::map<uint32_t, OfApp> apps_;
  std::map<std::string, SentBlocks> nodes_;
  uint64_t lastBlockId_ = 0;
};

}  // namespace heddle::manager
