#pragma once

#include <map>
#include <set>
#include <string>
#include <utility>

#include "actors/manager/state/journal.hpp"

namespace heddle::manager {

// Remembers whose applications were pruned to make room, so that those users can be told why. A
// user's note lasts for `history.age` after their latest loss.
class TrimmedHistory {
public:
  explicit TrimmedHistory(Journal& journal) : journal_(journal) {}

  void load(wire::TrimmedHistory::Reader stored);

  // For a user who asks for a pruned application. Empty if it was not among those that they lost.
  [[nodiscard]] std::string explain(const std::string& user, uint32_t number) const;

  void add(const std::string& user, uint32_t number, const char* setting, uint64_t now);
  // Once after each round of pruning. Also erases the notes that are older than `ageMs`.
  void save(uint64_t ageMs, uint64_t now);

private:
  Journal& journal_;
  std::map<std::string, Owned<wire::TrimmedHistory>> notes_;  // By user.
  std::set<std::pair<uint64_t, std::string>> byTime_;         // The same.
  std::set<std::string> unsaved_;
};

}  // namespace heddle::manager
