#pragma once

#include "runtime/sim/cluster.hpp"

namespace heddle::explorer {

// One seed's run.
struct Run {
  sim::Cluster& cluster;
  sim::Setup setup;
  std::vector<AppId> acknowledged{};
  std::set<uint32_t> killed{};
  std::set<uint32_t> mustSucceed{};  // Unless they are killed, or their masters are.
  uint32_t nodeFaults = 0;

  [[nodiscard]] int64_t between(int64_t least, int64_t most) const {
    return cluster.timeline().between(least, most);
  }
  [[nodiscard]] bool oneIn(int64_t odds) const { return cluster.timeline().oneIn(odds); }
  [[nodiscard]] std::string anyNode() const {
    return "node-" + std::to_string(between(1, setup.nodes));
  }
};

// The same three leaves every time, with random shares and limits.
std::string randomConfig(const std::function<int64_t(int64_t, int64_t)>& between);
std::string anyQueue(const Run& run);

void definePrograms(Run& run);
void submitRandomWork(Run& run);
void injectRandomFault(Run& run);

}  // namespace heddle::explorer
