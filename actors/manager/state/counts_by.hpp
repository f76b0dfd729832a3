#pragma once

#include <deque>

#include <capnp/schema.h>

#include "actors/model/owned.hpp"
#include "schema/overview.capnp.h"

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

// What is counted for the overview alone. None of it is stored.
struct Totals {
  static constexpr size_t kPreemptionsKept = 100;

  uint64_t startedAt = 0;
  uint64_t appsSubmitted = 0;
  CountsBy<wire::AppState> appsFinished{};
  CountsBy<wire::AppState> appsInHistory{};
  CountsBy<wire::ExitReason> containersEnded{};
  CountsBy<wire::TaskState> tasksFinished{};
  std::deque<Owned<wire::Preempted>> preemptions{};
};

}  // namespace heddle::manager
