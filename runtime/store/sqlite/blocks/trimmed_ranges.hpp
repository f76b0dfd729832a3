#pragma once

#include "runtime/store/sqlite/blocks/block_rows.hpp"
#include "runtime/store/sqlite/blocks/edits.hpp"

namespace heddle::blocks {

// The table `trimmed`: long ranges of the history that count as erased, while their blocks are
// deleted a few at a time. A batch of a million tasks would otherwise hold up a commit for a
// second. No two ranges overlap.
class TrimmedRanges {
public:
  struct Range {
    std::string start;
    std::string until;
  };

  TrimmedRanges(const Sqlite& file, BlockRows& rows);

  std::optional<Range> firstEndingAfter(std::string_view key);

  // Finishes the ranges that `edits` reach into, and then takes over those edits that can wait.
  void takeFrom(std::vector<Edit>& edits);
  // Deletes about so many blocks. False if nothing was left to do.
  bool deleteSome(int64_t blocks);

private:
  void finishReachedBy(std::span<const Edit> edits);
  bool isLong(const Edit& edit);
  void eraseUpTo(const Range& range, const std::string& until);

  const Sqlite& file_;
  BlockRows& rows_;
  Sqlite::Statement find_;
};

}  // namespace heddle::blocks
