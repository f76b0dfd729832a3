#pragma once

#include <map>
#include <string>

#include "actors/scheduler/ask_table.hpp"
#include "actors/scheduler/free_space.hpp"

namespace heddle::scheduler {

struct Node;

// Nodes that are searched together.
struct Group {
  FreeSpace space;
  std::vector<Node*> members;
};

struct Node {
  struct Membership {
    Group* group;
    size_t slot;
  };

  std::string name;
  std::string rack;
  std::string onlyUser;
  Resources capacity;
  Resources used;
  bool offering = false;
  std::vector<Membership> memberships;

  [[nodiscard]] Resources free() const {
    return offering ? largestOfEach(capacity - used, {}) : Resources{};
  }
};

struct Spot {
  Node* node;
  wire::Locality locality;
};

// Every node's capacity and use, indexed by who may run there and by rack.
class Nodes {
public:
  Node& named(const std::string& name);
  void offer(wire::OfferNode::Reader offer);
  void charge(Node& node, const Resources& change);

  // The nearest place for one container: on a named host, then in a named rack, then anywhere.
  std::optional<Spot> find(const Demand& demand, const std::string& user);

  // A node that has room and takes this user's work, in `rack` if that is not empty.
  Node* findRoom(const Resources& size, const std::string& user, const std::string& rack = {});

  [[nodiscard]] const Resources& free() const { return free_; }
  [[nodiscard]] const std::map<std::string, Node>& all() const { return nodes_; }

private:
  void reindex(Node& node, const Resources& freeBefore);

  std::map<std::string, Node> nodes_;
  std::map<std::pair<std::string, std::string>, Group> groups_;  // By user and rack; empty is any.
  Resources free_;
};

}  // namespace heddle::scheduler
