#pragma once

#include <vector>

#include "actors/model/message.hpp"

namespace heddle::blocks {

// Lays records out as `Owned` does, in memory that is used again for each. It follows Cap'n Proto's
// documented encoding, since the library's copy costs more than all the rest of storing a record.
class FlatRecord {
public:
  // `record` must be of this process's making, or have been decoded. The bytes last until the next
  // call.
  std::string_view bytesOf(wire::Record::Reader record);

private:
  size_t append(const uint64_t* from, size_t words);
  void copyChildren(const uint64_t* from, size_t to, uint64_t structPointer);
  void copyTarget(const uint64_t* pointer, size_t to);
  size_t copyList(const uint64_t* from, uint64_t listPointer);

  std::vector<uint64_t> words_;
  bool leavesSegment_ = false;
};

}  // namespace heddle::blocks
