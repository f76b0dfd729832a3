#pragma once

#include <deque>
#include <span>

#include <absl/container/flat_hash_set.h>

#include "actors/scheduler/state/tables.hpp"

namespace heddle::scheduler {

// The containers, by id. Rows never move, and the last one removed is used next, while it is still
// in the cache. The index keeps each id's hash, so that it reads no row but the one that is sought.
class AllocationTable {
public:
  [[nodiscard]] size_t size() const { return index_.size(); }
  [[nodiscard]] Allocation* find(const ContainerId& id) const;

  Allocation& add(Allocation allocation);
  void remove(Allocation& allocation);

  void prefetchEntry(const ContainerId& id) const;

  // Prefetches these rows and returns them. Only hashes are compared, so a few may be wrong.
  [[nodiscard]] std::vector<const Allocation*> prefetch(std::span<const ContainerId> ids) const;

private:
  struct Entry {
    size_t hash = 0;
    Allocation* row = nullptr;
  };

  struct Key {
    size_t hash = 0;
    const ContainerId* id = nullptr;  // With none, the hash alone decides.
  };

  struct Hash {
    using is_transparent = void;
    size_t operator()(const auto& entryOrKey) const { return entryOrKey.hash; }
  };

  struct Matches {
    using is_transparent = void;
    bool operator()(const Entry& a, const Entry& b) const { return a.row == b.row; }
    bool operator()(const Entry& entry, const Key& key) const {
      return entry.hash == key.hash && (key.id == nullptr || entry.row->id == *key.id);
    }
  };

  absl::flat_hash_set<Entry, Hash, Matches> index_;
  std::deque<Allocation> rows_;
  std::vector<Allocation*> vacant_;
};

}  // namespace heddle::scheduler
