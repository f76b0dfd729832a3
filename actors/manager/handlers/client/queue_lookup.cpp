#include "actors/manager/handlers/client/queue_lookup.hpp"

#include <optional>
#include <set>
#include <vector>

#include "actors/model/error.hpp"
#include "actors/model/text.hpp"
#include "actors/policy/policy.hpp"

namespace heddle::manager {
namespace {

// With each path, it holds those above it, but for the root.
using QueuePaths = std::set<std::string_view>;

void addQueuePath(QueuePaths& paths, std::string_view path) {
  while (!path.empty() && paths.insert(path).second) {
    const size_t dot = path.rfind('.');
    path = path.substr(0, dot == std::string_view::npos ? 0 : dot);
  }
}

std::optional<std::string> queueAmong(const QueuePaths& paths, std::string_view name) {
  if (std::string path = withoutRoot(name); paths.contains(path)) {
    return path;
  }
  const std::string ending = "." + std::string(name);
  std::vector<std::string_view> namesakes;
  for (const std::string_view path : paths) {
    if (path.ends_with(ending)) {
      namesakes.push_back(path);
    }
  }
  if (namesakes.size() > 1) {
    throw Error("several queues are named '{}'{}", name, clipped(choices(namesakes)));
  }
  return namesakes.empty() ? std::nullopt : std::optional(std::string(namesakes.front()));
}

}  // namespace

std::string pathOfNamedQueue(const Cluster& cluster, std::string_view name) {
  if (std::string path = withoutRoot(name); path.empty() || cluster.policy().isConfigured(path)) {
    return path;
  }
  QueuePaths paths;
  for (const auto& entry : cluster.policy().queues()) {
    addQueuePath(paths, entry.first);
  }
  for (const auto& entry : cluster.apps().unfinishedCounts().byQueue()) {
    addQueuePath(paths, entry.first);
  }
  if (const auto existing = queueAmong(paths, name)) {
    return *existing;
  }
  for (const auto& entry : cluster.apps().all()) {
    addQueuePath(paths, entry.second.queue);
  }
  if (const auto former = queueAmong(paths, name)) {
    return *former;
  }
  throw Error(ErrorCode::kNotFound, "there is no queue named '{}'{}", clipped(name),
              clipped(suggestion(name, {paths.begin(), paths.end()})));
}

}  // namespace heddle::manager
