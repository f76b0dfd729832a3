#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "actors/model/ids.hpp"
#include "actors/model/resources.hpp"
#include "runtime/hadoop/launch/launch.hpp"

namespace heddle::yarn {

// YARN's ApplicationSubmissionContext, as its REST API and its RPC protocol both give it.
struct SubmissionContext {
  AppId id;
  LaunchContext master;
  std::string name;
  std::string queue;  // "default" means that the cluster's rules choose.
  int32_t priority = 0;
  int64_t maxAttempts = 0;  // Zero or less: the default.
  bool keepContainers = false;
  std::string type;
  std::vector<std::string> tags;
  Resources masterSize;
  std::string masterLabel;
};

// A master may need the gateway, so it keeps to the nodes that have one, if any has.
class MasterNodes {
public:
  void consider(wire::NodeSpec::Reader node);
  [[nodiscard]] std::vector<std::string> toAvoid() const;

private:
  std::vector<std::string> withoutGateway_;
  bool anyGateway_ = false;
};

// Throws Error if the master's launch context is unusable.
void writeSubmission(const SubmissionContext& context, const MasterNodes& nodes,
                     wire::AppSpec::Builder out);

}  // namespace heddle::yarn
