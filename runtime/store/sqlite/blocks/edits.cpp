#include "runtime/store/sqlite/blocks/edits.hpp"

#include <algorithm>

#include "actors/model/store_keys.hpp"

namespace heddle::blocks {
namespace {

struct PlacedChange {
  std::string_view key;
  Edit::Kind kind;
  unsigned index;
};

// By key. Of one key, prefixes come first, and then the latest change.
std::vector<PlacedChange> sortedChanges(capnp::List<wire::Change>::Reader changes) {
  std::vector<PlacedChange> sorted;
  sorted.reserve(changes.size());
  for (unsigned index = 0; index < changes.size(); ++index) {
    const auto change = changes[index];
    if (change.isPut() || change.isErase()) {
      sorted.push_back(
          {view(change.getKey()), change.isPut() ? Edit::Kind::kPut : Edit::Kind::kErase, index});
    } else if (change.isErasePrefix()) {
      sorted.push_back({view(change.getKey()), Edit::Kind::kEraseRange, index});
    }
  }
  std::ranges::sort(sorted, [](const PlacedChange& one, const PlacedChange& other) {
    if (const int order = one.key.compare(other.key); order != 0) {
      return order < 0;
    }
    const bool isPrefix = one.kind == Edit::Kind::kEraseRange;
    return isPrefix == (other.kind == Edit::Kind::kEraseRange) ? one.index > other.index : isPrefix;
  });
  return sorted;
}

}  // namespace

std::vector<Edit> netEdits(capnp::List<wire::Change>::Reader changes) {
  std::vector<Edit> edits;
  edits.reserve(changes.size());
  // The erased prefixes of the present key, each with the latest index among those so far.
  std::vector<PlacedChange> prefixes;
  const PlacedChange* previous = nullptr;
  for (const PlacedChange& change : sortedChanges(changes)) {
    while (!prefixes.empty() && !change.key.starts_with(prefixes.back().key)) {
      prefixes.pop_back();
    }
    if (change.kind == Edit::Kind::kEraseRange) {
      if (prefixes.empty()) {
        edits.push_back({change.kind, change.key, keys::endOf(std::string(change.key))});
      }
      const unsigned latest = std::max(change.index, prefixes.empty() ? 0 : prefixes.back().index);
      prefixes.push_back({change.key, change.kind, latest});
    } else if (previous == nullptr || previous->key != change.key) {
      previous = &change;
      if (change.kind == Edit::Kind::kErase && prefixes.empty()) {
        edits.push_back({change.kind, change.key});
      } else if (change.kind == Edit::Kind::kPut &&
                 (prefixes.empty() || prefixes.back().index < change.index)) {
        edits.push_back({change.kind, change.key, {}, changes[change.index].getPut()});
      }
    }
  }
  return edits;
}

}  // namespace heddle::blocks
