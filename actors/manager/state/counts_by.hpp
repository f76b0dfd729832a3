#pragma once

#include <cstdint>
#include <vector>

#include <capnp/schema.h>

namespace heddle::manager {

// One count for each value of a schema's enum.
template <class Enum>
class CountsBy {
public:
  void add(Enum value, int64_t change = 1) {
    // A newer peer may know more values.
    if (const auto index = static_cast<size_t>(value); index < counts_.size()) {
      counts_[index] += change;
    }
  }
  [[nodiscard]] kj::ArrayPtr<const uint64_t> all() const {
    return {counts_.data(), counts_.size()};
  }

private:
  std::vector<uint64_t> counts_ =
      std::vector<uint64_t>(capnp::Schema::from<Enum>().getEnumerants().size());
};

}  // namespace heddle::manager
