#include "apps/demandspike/cluster/placement.hpp"

namespace demandspike {

std::map<std::string, int64_t> Placement::slots(const heddle::Application& app) const {
  std::map<std::string, int64_t> slots;
  const auto own = app.nodes().find(masterNode_);
  for (const auto& [name, node] : app.nodes()) {
    if (node.usable() && (own == app.nodes().end() || node.label == own->second.label)) {
      slots[name] = plan_.size().timesIn(name == masterNode_ ? node.capacity - plan_.masterSize()
                                                             : node.capacity);
    }
  }
  return slots;
}

uint32_t Placement::countWorkers(const heddle::Application& app) const {
  constexpr int64_t kUsualWorkers = 3;
  int64_t room = 0;
  for (const auto& [name, count] : slots(app)) {
    room += count;
  }
  const int64_t usual = plan_.shape.closed()
                            ? std::min<int64_t>(kUsualWorkers, plan_.shape.concurrency)
                            : kUsualWorkers;
  const int64_t workers = plan_.workers > 0 ? plan_.workers : std::clamp<int64_t>(room, 1, usual);
  if (workers > room) {
    throw Error(
        "{} of {} can never fit: beside the master, the cluster holds {}; {}ask for less "
        "with --worker-cores or --worker-memory, or add nodes",
        heddle::counted(workers, "worker"), plan_.size().text(), room,
        room > 0 ? fmt::format("use --workers {}, ", room) : "");
  }
  return workers;
}

void Placement::request(heddle::Application& app, const std::vector<uint32_t>& shares) const {
  const auto all = slots(app);
  std::map<std::string, int64_t> taken;
  for (const auto& [id, container] : app.containers()) {
    ++taken[container.node];
  }
  for (const uint32_t share : shares) {
    const auto best = std::ranges::min_element(all, {}, [&](const auto& node) {
      const auto& [name, count] = node;
      return std::tuple(taken[name] >= count, taken[name], name == masterNode_);
    });
    heddle::Task task{.id = share, .size = plan_.size()};
    if (best != all.end()) {
      ++taken[best->first];
      task.hosts = {best->first};
    }
    app.request(task);
  }
}

}  // namespace demandspike
