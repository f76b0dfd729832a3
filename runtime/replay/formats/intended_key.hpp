#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace heddle::replay {

// Which of a TOML workload's `known` keys somebody may have meant by `key`: as a slip, a
// shortening, a longer name or a synonym. Empty if it is plainly unrelated to them all.
std::string_view intendedKey(const std::string& key, const std::vector<std::string_view>& known);

}  // namespace heddle::replay
