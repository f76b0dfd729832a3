#pragma once

#include "apps/demandspike/plan/plan.hpp"

namespace demandspike {

// How many workers a run has, and where they should go.
class Placement {
public:
  Placement(const Plan& plan, std::string masterNode)
      : plan_(plan), masterNode_(std::move(masterNode)) {}

  // Throws Error if the workers can never fit.
  [[nodiscard]] uint32_t countWorkers(const heddle::Application& app) const;

  // Asks for a worker for each of `shares`, preferring the nodes that have the fewest.
  void request(heddle::Application& app, const std::vector<uint32_t>& shares) const;

private:
  // How many workers each node could hold, were it otherwise empty.
  [[nodiscard]] std::map<std::string, int64_t> slots(const heddle::Application& app) const;

  const Plan& plan_;
  std::string masterNode_;
};

}  // namespace demandspike
