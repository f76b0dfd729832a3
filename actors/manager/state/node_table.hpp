#pragma once

#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include <absl/container/flat_hash_map.h>

#include "actors/codec/credential_issuer.hpp"
#include "actors/manager/outbox.hpp"
#include "actors/manager/state/clock.hpp"
#include "actors/manager/state/node_census.hpp"

namespace heddle::manager {

// Every node that has registered and has not been removed. Rows are handed out as const, and each
// operation that changes a StoredNode also stores it.
class NodeTable {
public:
  NodeTable(Journal& journal, const Clock& clock, Outbox& outbox, const CredentialIssuer& issuer)
      : journal_(journal), clock_(clock), outbox_(outbox), issuer_(issuer) {}

  void load(wire::NodeReport::Reader stored);

  [[nodiscard]] const std::map<std::string, Node, std::less<>>& all() const { return nodes_; }
  [[nodiscard]] const Node* find(std::string_view name) const;
  // By a name that a user gave. Throws Error if there is none.
  [[nodiscard]] const Node& lookUp(std::string_view name) const;
  [[nodiscard]] size_t countInRack(std::string_view rack) const {
    return census_.inRack(rack).size();
  }
  [[nodiscard]] const NodeCensus& census() const { return census_; }

  // Adds the node, as stopped, unless it is known.
  const Node& setSpec(wire::NodeSpec::Reader spec);
  void setAbilities(const Node& node, const Abilities& abilities);
  // False, with no change, if the event means nothing in the node's state. A cause dates the node's
  // absence from now. Without one, a node that stays away keeps its date and its cause.
  bool apply(const Node& node, NodeEvent event, std::string_view cause = {});
  // Dates from now the absence of each lost or stopped node that has no date, or one in the future.
  void correctDates();
  // A deadline of zero is none. Of two deadlines the earlier stands, and the result is true if a
  // later one was asked for. The reason is added to any that it has.
  bool startDrain(const Node& node, uint64_t deadlineMs, const std::string& reason);
  void endDrain(const Node& node);
  // They must be lost or stopped. References to them do not outlast this.
  void remove(const std::vector<const Node*>& nodes);

  // What a restart may lose.
  static LiveNode& live(const Node& node) { return own(node); }
  static NodeContainers& containersOf(const Node& node) { return own(node).containers; }
  void addUse(const Node& node, const Resources& change);
  void countGpus(const Node& node, wire::Container::Reader container, int64_t times);
  void setQuarantine(const Node& node, int64_t ticks);
  // Tells the scheduler the node's standing, and marks it as changed and for review.
  void announce(const Node& node);

  // A tick looks only at the nodes that are marked for it. Of two marks the earlier stands.
  void review(const Node& node, int64_t tick);
  void reviewSoon(const Node& node) { review(node, ticks_ + 1); }
  // Begins the next tick, and unmarks and returns its nodes, by name.
  std::vector<const Node*> tick();
  [[nodiscard]] int64_t ticks() const { return ticks_; }

  // Once a turn.
  void writeUnsaved();
  // Those that were removed come first, and are good until the next call.
  std::vector<const Node*> takeChanged();

private:
  // Every Node is a row of this table, and is const only to others.
  static Node& own(const Node& node) { return const_cast<Node&>(node); }
  // The one way to change what is stored.
  StoredNode& edit(const Node& node);
  Node& insert(std::string_view name);
  void shareAbilities(StoredNode& node, const Abilities& abilities);
  // For a change to anything that the census counts.
  template <class Change>
  void recount(const Node& node, const Change& change) {
    census_.count(node, -1);
    change(own(node));
    census_.count(node, 1);
  }

  Journal& journal_;
  const Clock& clock_;
  Outbox& outbox_;
  const CredentialIssuer& issuer_;
  std::map<std::string, Node, std::less<>> nodes_;
  absl::flat_hash_map<std::string, const Node*> index_;  // The same nodes, quicker to find.
  std::map<Abilities, std::weak_ptr<const Abilities>> sharedAbilities_;
  NodeCensus census_;
  int64_t ticks_ = 0;
  absl::btree_set<std::pair<int64_t, const Node*>> reviews_;
  std::vector<Node> removed_;    // In this turn.
  std::vector<Node> published_;  // In the last.
  std::set<std::string> unsaved_;
  std::set<std::string> changed_;
};

}  // namespace heddle::manager
