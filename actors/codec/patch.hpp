#pragma once

#include <list>

#include "actors/model/command.hpp"
#include "actors/model/message.hpp"

// An application's launches are mostly alike, and may be large. So what they have in common is sent
// once, as a block, and each launch carries a patch against that.
namespace heddle {

using Patch = Owned<wire::Patch>;

struct Patched {
  Message block;  // A `keepBlock`.
  Patch patch;

  explicit operator bool() const { return static_cast<bool>(patch); }
};

Message blockOf(uint64_t id, std::string_view bytes);

// The value that `patch` describes. Throws Error unless `isSound`.
std::string applyPatch(wire::Patch::Reader patch, std::string_view block);

size_t sizeOnceApplied(wire::Patch::Reader patch);

// Whether it stays within the block, and makes no more than a command may hold.
bool isSound(wire::Patch::Reader patch, std::string_view block);

// The forms in which commands and files are patched; see Patch in the schema.
std::string flatten(const Command& command);
std::string flatten(capnp::List<wire::ShippedFile>::Reader files);
void unflatten(std::string_view flat, Command& command);  // Prepends to `command`'s own lists.
std::vector<Owned<wire::ShippedFile>> unflattenFiles(std::string_view flat);

// The size of `flatten(command)`, without making it. Both throw Error if a text has a zero byte.
size_t flatSize(const Command& command);

// Remembers the last few large values, and describes each new one by the most similar.
class PatchMaker {
public:
  // Smaller values are always sent whole.
  static constexpr size_t kSmallBytes = 4096;

  // Nothing if it is better sent whole. A new block takes the number after `lastBlockId`.
  Patched describe(std::string_view value, uint64_t& lastBlockId);

private:
  struct Candidate {
    Message block;
    bool used = false;
  };

  void forgetOldest();

  std::list<Candidate> candidates_;  // The most recently used first.
};

}  // namespace heddle
