#include "runtime/store/sqlite/blocks/trimmed_ranges.hpp"

#include "runtime/store/sqlite/blocks/block_editor.hpp"

namespace heddle::blocks {
namespace {

constexpr int64_t kMostBlocksErasedAtOnce = 16;

}  // namespace

TrimmedRanges::TrimmedRanges(const Sqlite& file, BlockRows& rows)
    : file_(file),
      rows_(rows),
      find_(file,
            "SELECT start, until, checksum FROM trimmed WHERE until > ? ORDER BY until LIMIT 1") {}

std::optional<TrimmedRanges::Range> TrimmedRanges::firstEndingAfter(std::string_view key) {
  return find_.with(key).firstRow([&] {
    Range range{std::string(find_.bytes(0)), std::string(find_.bytes(1))};
    if (checksumOf({range.start, range.until}) != find_.integer(2)) {
      throw Error(
          "the list of pruned history in {} is damaged; restore a backup with 'heddle admin "
          "restore'",
          file_.file().string());
    }
    return range;
  });
}

void TrimmedRanges::takeFrom(std::vector<Edit>& edits) {
  finishReachedBy(edits);
  std::vector<Edit> urgent;
  urgent.reserve(edits.size());
  for (size_t index = 0; index < edits.size(); ++index) {
    Edit& edit = edits[index];
    if (isLong(edit) && (index + 1 == edits.size() || edits[index + 1].key >= edit.until)) {
      Sqlite::Statement(file_, "INSERT INTO trimmed(start, until, checksum) VALUES(?, ?, ?)")
          .with(edit.key, edit.until, checksumOf({std::string(edit.key), edit.until}))
          .step();
    } else {
      urgent.push_back(std::move(edit));
    }
  }
  edits = std::move(urgent);
}

// A manager never does that, since it uses no application's number twice.
void TrimmedRanges::finishReachedBy(std::span<const Edit> edits) {
  std::optional<Range> range = firstEndingAfter("");
  for (const Edit& edit : edits) {
    if (range && range->until <= edit.key) {
      range = firstEndingAfter(edit.key);
    }
    while (range && (range->start <= edit.key || range->start < edit.until)) {
      eraseUpTo(*range, range->until);
      range = firstEndingAfter(edit.key);
    }
  }
}

bool TrimmedRanges::isLong(const Edit& edit) {
  if (edit.kind != Edit::Kind::kEraseRange || !isHistory(edit.key)) {
    return false;
  }
  const auto beyond = rows_.from(edit.key, kMostBlocksErasedAtOnce);
  return beyond && beyond->first < edit.until;
}

bool TrimmedRanges::deleteSome(int64_t blocks) {
  const auto range = firstEndingAfter("");
  if (range) {
    const auto beyond = rows_.from(range->start, blocks);
    eraseUpTo(*range, beyond ? std::min(beyond->first, range->until) : range->until);
  }
  return range.has_value();
}

void TrimmedRanges::eraseUpTo(const Range& range, const std::string& until) {
  applyEdits(rows_, std::array{Edit{Edit::Kind::kEraseRange, range.start, until}});
  if (until == range.until) {
    Sqlite::Statement(file_, "DELETE FROM trimmed WHERE until = ?").with(until).step();
  }
}

}  // namespace heddle::blocks
