#include "runtime/store/sqlite/blocks/record_table.hpp"

#include "actors/codec/decode.hpp"
#include "runtime/store/sqlite/blocks/block_editor.hpp"

namespace heddle::blocks {

const char* const RecordTable::kSchema = R"(
    CREATE TABLE blocks(id INTEGER PRIMARY KEY, first BLOB NOT NULL UNIQUE,
                        checksum INTEGER NOT NULL, entries BLOB NOT NULL);
    CREATE TABLE trimmed(until BLOB PRIMARY KEY, start BLOB NOT NULL,
                         checksum INTEGER NOT NULL) WITHOUT ROWID;)";

void RecordTable::scan(std::string from, const std::string& until, const Database::Visitor& visit,
                       const DamageListener& onDamage) {
  while (from < until) {
    const auto gap = trimmed_.firstEndingAfter(from);
    if (!scanBlocks(from, gap ? std::min(gap->start, until) : until, visit, onDamage) || !gap) {
      return;
    }
    from = gap->until;
  }
}

// False once `visit` has had enough.
bool RecordTable::scanBlocks(const std::string& from, const std::string& until,
                             const Database::Visitor& visit, const DamageListener& onDamage) {
  if (from >= until) {
    return true;
  }
  std::string key;
  auto place = rows_.holderOf(from);
  for (place = place ? place : rows_.from(from); place && place->first < until;
       place = rows_.after(*place)) {
    const auto block = rows_.read(*place);
    if (!block && !onDamage) {
      throw rows_.damageAt(*place);
    }
    if (!block) {
      onDamage(rows_.damageAt(*place));
      continue;
    }
    for (BlockReader reader(block->entries); reader.next();) {
      key = reader.key();
      if (key >= until) {
        return true;
      }
      if (key >= from && !visit(key, decode<wire::Record>(reader.value()))) {
        return false;
      }
    }
  }
  return true;
}

void RecordTable::apply(std::vector<Edit> edits) {
  if (!edits.empty() && (edits.front().key.empty() || edits.back().key >= kAboveEveryKey)) {
    throw std::logic_error("a key is empty, or is not text");
  }
  trimmed_.takeFrom(edits);
  applyEdits(rows_, edits);
}

}  // namespace heddle::blocks
