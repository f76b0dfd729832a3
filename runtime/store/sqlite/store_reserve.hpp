#pragma once

#include <string>

#include "actors/model/error.hpp"
#include "runtime/os/files.hpp"

namespace heddle {

// Room that is set aside beside a store, for when its disk is full. It is a folder of small files,
// which are deleted one at a time. Each frees an inode as well as blocks, and whatever is filling
// the disk can take only what is left of one.
class StoreReserve {
public:
  explicit StoreReserve(const Path& store);

  // Tries `work` again for as long as it fails on a full disk, and some of the reserve is left.
  template <class Work>
  auto spendOn(const Work& work) {
    while (true) {
      try {
        return work();
      } catch (const Error&) {
        if (!releaseIfDiskIsFull()) {
          throw;
        }
      }
    }
  }

  // Makes the reserve whole if there is room, and otherwise says why the store should take no new
  // work. It costs nothing while the reserve is whole.
  std::string refill();

private:
  [[nodiscard]] Path slice(uint64_t number) const;
  bool releaseIfDiskIsFull();

  Path folder_;
  bool whole_ = false;
};

}  // namespace heddle
