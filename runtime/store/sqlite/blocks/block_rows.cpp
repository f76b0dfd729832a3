#include "runtime/store/sqlite/blocks/block_rows.hpp"

namespace heddle::blocks {
namespace {

std::optional<BlockRows::Place> placeIn(Sqlite::Statement& query) {
  return query.firstRow(
      [&] { return BlockRows::Place{query.integer(0), std::string(query.bytes(1))}; });
}

}  // namespace

BlockRows::BlockRows(const Sqlite& file)
    : file_(file),
      atOrBefore_(file,
                  "SELECT id, first FROM blocks WHERE first >= ? AND first <= ? "
                  "ORDER BY first DESC LIMIT 1"),
      before_(file,
              "SELECT id, first FROM blocks WHERE first >= ? AND first < ? "
              "ORDER BY first DESC LIMIT 1"),
      from_(file, "SELECT id, first FROM blocks WHERE first >= ? ORDER BY first LIMIT 1 OFFSET ?"),
      size_(file, "SELECT length(entries) FROM blocks WHERE id = ?"),
      read_(file, "SELECT checksum, entries FROM blocks WHERE id = ?"),
      insert_(file, "INSERT INTO blocks(first, checksum, entries) VALUES(?, ?, ?)"),
      update_(file, "UPDATE blocks SET checksum = ?, entries = ? WHERE id = ?"),
      move_(file, "UPDATE blocks SET first = ?, checksum = ?, entries = ? WHERE id = ?"),
      erase_(file, "DELETE FROM blocks WHERE id = ?"),
      eraseWithin_(file,
                   "DELETE FROM blocks WHERE first >= ?1 AND "
                   "first < (SELECT max(first) FROM blocks WHERE first < ?2)") {}

std::optional<BlockRows::Place> BlockRows::holderOf(std::string_view key) {
  return placeIn(atOrBefore_.with(sectionOf(key), key));
}

std::optional<BlockRows::Place> BlockRows::before(std::string_view key) {
  return placeIn(before_.with(sectionOf(key), key));
}

std::optional<BlockRows::Place> BlockRows::from(std::string_view key, int64_t skipped) {
  auto place = placeIn(from_.with(key, skipped));
  if (place && place->first < key) {  // A walk over such an index would never end.
    throw damageAt(*place);
  }
  return place;
}

size_t BlockRows::sizeOf(const Place& place) {
  return size_.with(place.id).firstRow([&] { return size_.integer(0); }).value_or(0);
}

std::optional<Block> BlockRows::read(const Place& place) {
  int64_t checksum = 0;
  auto block = read_.with(place.id).firstRow([&] {
    checksum = read_.integer(0);
    return Block{place.first, std::string(read_.bytes(1))};
  });
  return block && checksumOf(*block) == checksum ? std::move(block) : std::nullopt;
}

Error BlockRows::damageAt(const Place& place) const {
  return {
      "the record '{}' in {}, or one that is stored with it, is damaged; see 'heddle admin "
      "inspect', and restore a backup",
      place.first, file_.file().string()};
}

void BlockRows::insert(const Block& block) {
  insert_.with(block.first, checksumOf(block), block.entries).step();
}

void BlockRows::replace(const Place& place, const Block& block) {
  if (block.first == place.first) {  // The index then needs no write.
    update_.with(checksumOf(block), block.entries, place.id).step();
  } else {
    move_.with(block.first, checksumOf(block), block.entries, place.id).step();
  }
}

void BlockRows::erase(const Place& place) {
  erase_.with(place.id).step();
}

void BlockRows::eraseWithin(std::string_view start, std::string_view until) {
  eraseWithin_.with(start, until).step();
}

}  // namespace heddle::blocks
