#pragma once

#include <map>
#include <optional>
#include <utility>

#include "actors/manager/state/apps/app.hpp"

namespace heddle::manager {

// Finished applications in the order of their ends, which is the order in which they are pruned.
class History {
public:
  void add(const App& finished);

  // Removes the oldest, and gives its number, if it is past the retention.
  std::optional<uint32_t> takeExpired(wire::Config::Reader config, uint64_t now);

private:
  std::map<std::pair<uint64_t, uint32_t>, uint64_t> finished_;  // Containers, by end and number.
  uint64_t containers_ = 0;                                     // The sum of those.
};

}  // namespace heddle::manager
