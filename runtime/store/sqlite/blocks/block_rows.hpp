#pragma once

#include <optional>

#include "actors/model/error.hpp"
#include "runtime/store/sqlite/blocks/block.hpp"
#include "runtime/store/sqlite/sqlite.hpp"

namespace heddle::blocks {

// The table `blocks`, whose rows are found by their first keys. It leaves no statement open.
class BlockRows {
public:
  struct Place {
    int64_t id = 0;
    std::string first;
  };

  explicit BlockRows(const Sqlite& file);

  // The block that holds `key` if any does: the last of its section that begins no later.
  std::optional<Place> holderOf(std::string_view key);
  // The same, without one that begins with `key`.
  std::optional<Place> before(std::string_view key);
  // The first block that begins at `key` or later, after passing over `skipped` of those.
  std::optional<Place> from(std::string_view key, int64_t skipped = 0);
  std::optional<Place> after(const Place& place) { return from(place.first + '\0'); }

  size_t sizeOf(const Place& place);
  // Nothing if it fails its checksum.
  std::optional<Block> read(const Place& place);
  [[nodiscard]] Error damageAt(const Place& place) const;

  void insert(const Block& block);
  void replace(const Place& place, const Block& block);
  void erase(const Place& place);
  // Those that must lie wholly in the range, because another begins in it after them.
  void eraseWithin(std::string_view start, std::string_view until);

private:
  const Sqlite& file_;
  Sqlite::Statement atOrBefore_;
  Sqlite::Statement before_;
  Sqlite::Statement from_;
  Sqlite::Statement size_;
  Sqlite::Statement read_;
  Sqlite::Statement insert_;
  Sqlite::Statement update_;
  Sqlite::Statement move_;
  Sqlite::Statement erase_;
  Sqlite::Statement eraseWithin_;
};

}  // namespace heddle::blocks
