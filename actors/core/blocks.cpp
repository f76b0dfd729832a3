#include "actors/core/blocks.hpp"

#include <algorithm>

#include "actors/codec/patch.hpp"

namespace heddle {

void SentBlocks::share(Exchange& exchange, Address peer, const Message& block, uint32_t app) {
  if (peer != peer_) {
    *this = {};
    peer_ = peer;
  }
  const uint64_t id = block->getKeepBlock().getId();
  if (const auto found = sent_.find(id); found != sent_.end()) {
    found->second.lastUse = ++uses_;
    return;
  }
  const size_t bytes = block.bytes().size();
  while (!sent_.empty() && bytes_ + bytes > kKeptBlockBytes) {
    drop(exchange,
         std::ranges::min_element(sent_, {}, [](const auto& row) { return row.second.lastUse; }));
  }
  sent_.emplace(id, Sent{bytes, app, ++uses_});
  bytes_ += bytes;
  exchange.sendUnbatched(peer_, block);
}

void SentBlocks::withdraw(Exchange& exchange, uint32_t app) {
  for (auto block = sent_.begin(); block != sent_.end();) {
    block = block->second.app == app ? drop(exchange, block) : std::next(block);
  }
}

SentBlocks::Table::iterator SentBlocks::drop(Exchange& exchange, Table::iterator block) {
  exchange.send(peer_, [&](Draft out) { out.setDropBlock(block->first); });
  bytes_ -= block->second.bytes;
  return sent_.erase(block);
}

bool KeptBlocks::obey(const Message& order) {
  if (order->isKeepBlock()) {
    kept_[order->getKeepBlock().getId()] = order;
  } else if (order->isDropBlock() && order->getDropBlock() == 0) {
    kept_.clear();
  } else if (order->isDropBlock()) {
    kept_.erase(order->getDropBlock());
  }
  return order->isKeepBlock() || order->isDropBlock();
}

std::vector<Message> KeptBlocks::neededBy(wire::Launch::Reader launch) const {
  std::vector<Message> blocks;
  for (const uint64_t id : blocksOf(launch)) {
    if (const auto found = kept_.find(id); found != kept_.end()) {
      blocks.push_back(found->second);
    }
  }
  return blocks;
}

Owned<wire::Launch> KeptBlocks::expand(wire::Launch::Reader launch) const {
  Owned<wire::Launch> given(launch);
  if (blocksOf(launch).empty()) {
    return given;
  }
  return given.with([&](wire::Launch::Builder out) {
    if (launch.hasCommandPatch()) {
      Command command = Command::from(launch.getCommand());
      unflatten(apply(launch.getCommandPatch()), command);
      command.write(out.getCommand());
      out.disownCommandPatch();
    }
    if (launch.hasFilesPatch()) {
      const auto files = unflattenFiles(apply(launch.getFilesPatch()));
      copyInto(out.initFiles(files.size()), files);
      out.disownFilesPatch();
    }
  });
}

std::string KeptBlocks::apply(wire::Patch::Reader patch) const {
  const auto found = kept_.find(patch.getBlock());
  if (found == kept_.end()) {
    throw Error("malformed message: a patch came without its block");
  }
  return applyPatch(patch, view(found->second->getKeepBlock().getBytes()));
}

std::vector<uint64_t> blocksOf(wire::Launch::Reader launch) {
  std::vector<uint64_t> ids;
  if (launch.hasCommandPatch()) {
    ids.push_back(launch.getCommandPatch().getBlock());
  }
  if (launch.hasFilesPatch()) {
    ids.push_back(launch.getFilesPatch().getBlock());
  }
  return ids;
}

}  // namespace heddle
