#pragma once

#include <map>

#include "actors/core/exchange.hpp"
#include "actors/model/limits.hpp"

// The two ends' tables of the blocks that launches' patches refer to. The sender decides what the
// receiver keeps.
namespace heddle {

constexpr size_t kKeptBlockBytes = 32 * limits::kMib;  // On one connection.

class SentBlocks {
public:
  // Sends a `keepBlock` unless the peer has it, and first has it drop the least recently used to
  // make room. A new peer is taken to have no blocks.
  void share(Exchange& exchange, Address peer, const Message& block, uint32_t app);

  // Has the peer drop an application's blocks, which may hold its secrets.
  void withdraw(Exchange& exchange, uint32_t app);

private:
  struct Sent {
    size_t bytes;
    uint32_t app;
    uint64_t lastUse;
  };
  using Table = std::map<uint64_t, Sent>;

  Table::iterator drop(Exchange& exchange, Table::iterator block);

  Address peer_ = Address::kNobody;
  Table sent_;
  size_t bytes_ = 0;
  uint64_t uses_ = 0;
};

// For whatever starts containers.
class KeptBlocks {
public:
  // False unless it is a `keepBlock` or a `dropBlock`.
  bool obey(const Message& order);

  // The `keepBlock` messages that a launch needs.
  [[nodiscard]] std::vector<Message> neededBy(wire::Launch::Reader launch) const;

  // The launch with its patches applied. Throws Error if a block is missing or does not fit.
  [[nodiscard]] Owned<wire::Launch> expand(wire::Launch::Reader launch) const;

private:
  [[nodiscard]] std::string apply(wire::Patch::Reader patch) const;

  std::map<uint64_t, Message> kept_;
};

// The ids of the blocks that a launch's patches refer to.
std::vector<uint64_t> blocksOf(wire::Launch::Reader launch);

}  // namespace heddle
