#pragma once

#include <array>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>

#include "actors/manager/state/apps/app.hpp"
#include "actors/policy/shared_limit.hpp"

namespace heddle::manager {

// Decides which finished applications are pruned: those that are too old, and past a limit, the
// oldest of the user who holds the most of it. One that is younger than `history.min_age` stays,
// and counts against no limit.
class History {
public:
  struct Expired {
    uint32_t number = 0;
    const char* limit = nullptr;  // The setting under which it makes room. None if it is too old.
  };

  void add(const App& finished);

  // Removes the next that must go, if there is one.
  std::optional<Expired> takeExpired(wire::Config::Reader config, uint64_t now);

private:
  static constexpr size_t kLimits = 3;
  // The count comes last, since what goes for its size may already bring that down.
  static constexpr std::array<const char*, kLimits> kSettings{
      "history.input_size", "history.containers", "history.applications"};

  using Key = std::pair<uint64_t, uint32_t>;  // An application's end, and its number.

  struct Entry {
    std::string user;
    std::array<int64_t, kLimits> amounts;
  };

  struct Use {
    SharedLimit amounts;
    std::map<std::string, std::set<Key>> byUser;  // Only entries that take some of this limit.
  };

  // `sign` is 1 or -1.
  void count(const Key& key, const Entry& entry, int64_t sign);
  uint32_t remove(Key key);

  std::map<Key, Entry> recent_;
  std::map<Key, Entry> counted_;  // Exactly those in `uses_`.
  std::array<Use, kLimits> uses_;
};

}  // namespace heddle::manager
