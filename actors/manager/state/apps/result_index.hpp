#pragma once

#include <cstdint>
#include <utility>

#include <absl/container/btree_map.h>

#include "actors/manager/state/journal.hpp"
#include "actors/model/limits.hpp"

namespace heddle::manager {

// Where a batch's results are, by the numbers of their tasks. Results are stored in the order in
// which they were recorded. For each block of numbers that got any in a turn, the index stores the
// span of that order in which they lie. Those that did not succeed also have spans of their own.
class ResultIndex {
public:
  // A block has at most a span for each of its tasks, so its spans fit in a page.
  static constexpr uint32_t kBlockTasks = limits::kPageItems;
  // The results of a smaller batch are read as quickly as their index would be.
  static constexpr uint32_t kFewestTasks = 8;

  struct Span {
    uint32_t block;
    uint32_t from;
    uint32_t until;
  };

  explicit ResultIndex(uint32_t indexed = 0) : indexed_(indexed) {}

  // So many of the latest results are in the index.
  [[nodiscard]] uint32_t indexed() const { return indexed_; }
  void add(wire::Task::Reader result, uint32_t ordinal);
  // Must follow `add` in the same turn, so that a result and its span commit together.
  void writeUnsaved(Journal& journal, uint32_t app);

  // One page of the spans of the blocks from `first` to `last`, in order.
  static void read(Journal& journal, uint32_t app, bool unsuccessful, uint32_t first, uint32_t last,
                   PageReader use);
  static Span spanOf(wire::Entry::Reader entry);

private:
  uint32_t indexed_;
  absl::btree_map<std::pair<bool, uint32_t>, Span> unsaved_;  // By "unsuccessful" and block.
};

}  // namespace heddle::manager
