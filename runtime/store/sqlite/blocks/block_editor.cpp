#include "runtime/store/sqlite/blocks/block_editor.hpp"

#include <algorithm>

#include "actors/model/store_keys.hpp"
#include "runtime/store/sqlite/blocks/flat_record.hpp"

namespace heddle::blocks {
namespace {

using Place = BlockRows::Place;

// Two blocks are joined only if that leaves room, or the next put would part them again.
constexpr size_t kJoinedBytes = kBlockBytes / 8 * 7;

class BlockEditor {
public:
  BlockEditor(BlockRows& rows, std::span<const Edit> edits) : rows_(rows), edits_(edits) {}

  void run() {
    for (const Edit& edit : edits_) {
      if (edit.kind == Edit::Kind::kEraseRange) {
        rows_.eraseWithin(edit.key, edit.until);
      }
    }
    std::string done;  // No key below this has anything left to be done.
    while (!edits_.empty() || done < erasedUntil_) {
      done = editBlockFor(done < erasedUntil_ ? std::string_view(done) : edits_.front().key);
    }
    for (const std::string& key : shrunk_) {
      joinWithNeighbour(key);
    }
  }

private:
  // Returns where the keys of the following block begin.
  std::string editBlockFor(std::string_view key) {
    std::string until = keys::endOf(std::string(sectionOf(key)));
    std::optional<Place> place = rows_.holderOf(key);
    if (!place) {
      place = rows_.from(key);
      if (place && place->first >= until) {
        place.reset();
      }
    }
    if (const auto next = place ? rows_.after(*place) : std::nullopt; next && next->first < until) {
      until = next->first;
      if (until <= key) {  // The index is out of order.
        throw rows_.damageAt(*next);
      }
    }
    const auto own = edits_.first(
        std::ranges::lower_bound(edits_, std::string_view(until), {}, &Edit::key) - edits_.begin());
    edits_ = edits_.subspan(own.size());
    if (const auto old = place ? rows_.read(*place) : Block()) {
      store(place, *old, edited(*old, own));
    } else {
      passOverDamage(*place, own);
    }
    return until;
  }

  // A manager that could not prune its history would never get past the damage.
  void passOverDamage(const Place& place, std::span<const Edit> own) {
    for (const Edit& edit : own) {
      if (edit.kind != Edit::Kind::kEraseRange) {
        throw rows_.damageAt(place);
      }
      erasedUntil_ = edit.until;
    }
    if (!isHistory(place.first)) {
      throw rows_.damageAt(place);
    }
  }

  std::vector<Block> edited(const Block& old, std::span<const Edit> own) {
    BlockReader reader(old.entries);
    bool more = reader.next();
    for (const Edit& edit : own) {
      for (; more && reader.key() < edit.key; more = reader.next()) {
        keepUnlessErased(reader);
      }
      if (edit.kind == Edit::Kind::kEraseRange) {
        erasedUntil_ = edit.until;
      } else if (more && reader.key() == edit.key) {
        more = reader.next();
      }
      if (edit.kind == Edit::Kind::kPut) {
        writer_.add(edit.key, flat_.bytesOf(edit.record));
      }
    }
    for (; more && reader.key() < erasedUntil_; more = reader.next()) {
    }
    for (; more; more = reader.next()) {
      // A block that must be split is split after its last edit. The next ones tend to come there.
      if (writer_.openBytes() >= kBlockBytes / 2 &&
          writer_.openBytes() + reader.bytesLeft() > kBlockBytes) {
        writer_.closeBlock();
      }
      writer_.copy(reader);
    }
    writer_.closeBlock();
    return writer_.takeBlocks();
  }

  void keepUnlessErased(BlockReader& reader) {
    if (reader.key() >= erasedUntil_) {
      writer_.copy(reader);
    }
  }

  void store(const std::optional<Place>& place, const Block& old, const std::vector<Block>& made) {
    if (made.empty()) {
      if (place) {
        rows_.erase(*place);
        shrunk_.push_back(place->first);
      }
      return;
    }
    if (place && made.front() != old) {
      rows_.replace(*place, made.front());
    }
    for (const Block& block : std::span(made).subspan(place ? 1 : 0)) {
      rows_.insert(block);
    }
    if (made.back().entries.size() < std::min(old.entries.size(), kJoinedBytes)) {
      shrunk_.push_back(made.back().first);
    }
  }

  void joinWithNeighbour(const std::string& key) {
    const auto place = rows_.holderOf(key);
    if (place && !join(rows_.before(place->first), place)) {
      join(place, rows_.after(*place));
    }
  }

  bool join(const std::optional<Place>& left, const std::optional<Place>& right) {
    if (!left || !right || sectionOf(left->first) != sectionOf(right->first) ||
        rows_.sizeOf(*left) + rows_.sizeOf(*right) > kJoinedBytes) {
      return false;
    }
    const std::array parts{rows_.read(*left), rows_.read(*right)};
    if (!parts[0] || !parts[1]) {
      return false;
    }
    for (const auto& part : parts) {
      for (BlockReader reader(part->entries); reader.next();) {
        writer_.copy(reader);
      }
    }
    writer_.closeBlock();
    const auto joined = writer_.takeBlocks();
    if (joined.size() > 1) {  // The right one's records are too unlike the left one's bases.
      return false;
    }
    rows_.erase(*right);
    rows_.replace(*left, joined.front());
    return true;
  }

  BlockRows& rows_;
  std::span<const Edit> edits_;   // Those that are left.
  std::string_view erasedUntil_;  // The end of the latest range.
  std::vector<std::string> shrunk_;
  BlockWriter writer_;
  FlatRecord flat_;
};

}  // namespace

void applyEdits(BlockRows& rows, std::span<const Edit> edits) {
  BlockEditor(rows, edits).run();
}

bool isHistory(std::string_view key) {
  return key.starts_with("past/");
}

}  // namespace heddle::blocks
