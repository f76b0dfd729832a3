#pragma once

#include "actors/manager/state/cluster.hpp"

namespace heddle::manager {

// Remembers which submissions have been seen, and forgets finished ones past the retention.
class History {
public:
  explicit History(Cluster& cluster);

  App* findSubmission(const std::string& user, const std::string& key);
  void addSubmission(const App& app);
  void addFinished(const App& app);
  void prune();

private:
  Cluster& cluster_;
  std::map<std::pair<std::string, std::string>, uint32_t> submissions_;
  std::map<std::pair<uint64_t, uint32_t>, uint64_t> finished_;  // Containers, by end and number.
  uint64_t containers_ = 0;
};

}  // namespace heddle::manager
