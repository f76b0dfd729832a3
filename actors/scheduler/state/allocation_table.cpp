#include "actors/scheduler/state/allocation_table.hpp"

#include "actors/scheduler/index/prefetch.hpp"

namespace heddle::scheduler {
namespace {

size_t hashOf(const ContainerId& id) {
  return absl::Hash<ContainerId>()(id);
}

}  // namespace

Allocation* AllocationTable::find(const ContainerId& id) const {
  const auto found = index_.find(Key{hashOf(id), &id});
  return found == index_.end() ? nullptr : found->row;
}

Allocation& AllocationTable::add(Allocation allocation) {
  if (vacant_.empty()) {
    vacant_.push_back(&rows_.emplace_back());
  }
  Allocation& row = *vacant_.back();
  vacant_.pop_back();
  row = std::move(allocation);
  index_.insert(Entry{hashOf(row.id), &row});
  return row;
}

void AllocationTable::remove(Allocation& allocation) {
  index_.erase(Entry{hashOf(allocation.id), &allocation});
  allocation = {};
  vacant_.push_back(&allocation);
}

void AllocationTable::prefetchEntry(const ContainerId& id) const {
  prefetchKey(index_, Key{hashOf(id)});
}

std::vector<const Allocation*> AllocationTable::prefetch(std::span<const ContainerId> ids) const {
  std::vector<const Allocation*> rows;
  rows.reserve(ids.size());
  for (const ContainerId& id : ids) {
    prefetchEntry(id);
  }
  for (const ContainerId& id : ids) {
    if (const auto found = index_.find(Key{hashOf(id)}); found != index_.end()) {
      prefetchAll(rows.emplace_back(found->row));
    }
  }
  return rows;
}

}  // namespace heddle::scheduler
