#pragma once

#include "actors/policy/routing.hpp"
#include "runtime/replay/workload.hpp"

namespace heddle::replay {

struct Admitted {
  std::string queue;
  std::string label;
  std::vector<Owned<wire::Ask>> asks;  // For each batch, and then for any master.
};

// Routes, sizes and refuses jobs by the rules that the manager applies at submit.
class Admission {
public:
  Admission(const Policy& policy, const std::vector<Machine>& nodes, Notes& notes);

  // Throws Error with the reason for a refusal.
  Admitted admit(const Job& job);
  void leave(const Job& job, const Admitted& admitted) {
    counts_.add(admitted.queue, job.user, -1);
  }

private:
  // The nodes of one label.
  struct Partition {
    std::map<Resources, int64_t> sizes;
    Resources total;
  };

  [[nodiscard]] Owned<wire::Ask> askFor(const Batch& batch, const Admitted& admitted) const;

  const Policy& policy_;
  Notes& notes_;
  std::map<std::string, Partition> partitions_;
  AppCounts counts_;
};

}  // namespace heddle::replay
