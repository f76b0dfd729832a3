#pragma once

#include "runtime/store/database.hpp"
#include "runtime/store/sqlite/blocks/trimmed_ranges.hpp"

namespace heddle::blocks {

constexpr const char* kAboveEveryKey = "\xff";

// The records of a file of the present format. It keeps none in memory, so several connections may
// share a file. Its changes need a transaction.
class RecordTable {
public:
  using DamageListener = std::function<void(const Error&)>;

  // Creates the tables.
  static const char* const kSchema;

  explicit RecordTable(const Sqlite& file) : rows_(file), trimmed_(file, rows_) {}

  // Without `onDamage`, a damaged block is an Error.
  void scan(std::string from, const std::string& until, const Database::Visitor& visit,
            const DamageListener& onDamage = {});
  void apply(std::vector<Edit> edits);

  // Frees about so many blocks of pruned history. False if there were none.
  bool tidy(int64_t blocks) { return trimmed_.deleteSome(blocks); }

private:
  bool scanBlocks(const std::string& from, const std::string& until, const Database::Visitor& visit,
                  const DamageListener& onDamage);

  BlockRows rows_;
  TrimmedRanges trimmed_;
};

}  // namespace heddle::blocks
