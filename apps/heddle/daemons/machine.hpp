#pragma once

#include <optional>
#include <string>
#include <vector>

#include "actors/model/resources.hpp"

// What this machine has to offer.
namespace heddle::cli {

std::string hostName();

// Within this process's CPU affinity and cgroup.
Resources machineSize();

// An equal part of the GPUs for each node, as CUDA_VISIBLE_DEVICES names them. They are those of
// that variable if it is set, and else those that nvidia-smi lists; with none, `each` is believed.
std::vector<std::vector<std::string>> divideGpus(size_t nodes, std::optional<int64_t> each);

}  // namespace heddle::cli
