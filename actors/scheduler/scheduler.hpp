#pragma once

#include <absl/container/flat_hash_map.h>

#include "actors/model/actor.hpp"
#include "actors/scheduler/nodes.hpp"
#include "actors/scheduler/queue.hpp"

namespace heddle::scheduler {

// The single writer of capacity. It places work whenever asks or free space change, and a
// container stays charged until the manager frees it.
class Scheduler : public Actor {
public:
  struct Allocation {
    Node* node;
    Queue* queue;
    Resources size;
  };

  Scheduler(Context& context, uint32_t epoch);

  [[nodiscard]] size_t containers() const { return allocations_.size(); }

  // Recounts every total from the containers, and says what disagrees, if anything.
  [[nodiscard]] std::string audit() const;

private:
  void receive(Address from, Received message) override;
  void beforeSending() override;

  App* find(wire::AppId::Reader id);
  Queue& leaf() { return *root_.children.front(); }
  void admit(wire::AdmitAttempt::Reader attempt);
  void setAsk(App& app, wire::Ask::Reader ask);
  void editDemand(App& app, AskKey key, const std::function<void(Demand&)>& edit);
  void clearAsks(App& app);
  void unplace(wire::Placement::Reader placement);
  void allocate(ContainerId id, Node& node, Queue& queue, const Resources& size);
  void free(ContainerId id);

  void schedule(Queue& queue);
  void serve(Turn turn);
  void place(App& app, AskKey key, const Resources& size, Spot spot);

  uint32_t epoch_;
  Nodes nodes_;
  Queue root_;
  std::map<uint32_t, App> apps_;
  absl::flat_hash_map<ContainerId, Allocation> allocations_;
  Resources reportedHeadroom_;
};

}  // namespace heddle::scheduler
