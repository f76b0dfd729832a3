#pragma once

#include <algorithm>

#include "actors/scheduler/placement/node_search.hpp"

namespace heddle::scheduler {

// Several containers in a row on one node. Their launches then share a message, as often do their
// ends, which spares a busy manager most of its traffic. A run is no longer than the number that
// spreading the ask over its partition would give each node.
class NodeRun {
public:
  // The node of the run, if that goes on with the ask's next container.
  Node* extend(const Ask& ask) {
    if (node_ == nullptr || length_ >= longestFor(ask) ||
        !ask.request->need.fitsIn(node_->free()) || !accepts(ask, *node_)) {
      return nullptr;
    }
    ++length_;
    return node_;
  }

  void begin(const Ask& ask, Node* node) {
    if (longestFor(ask) > 1) {
      node_ = node;
      length_ = 1;
    }
  }

private:
  static constexpr int64_t kLongest = 16;

  static int64_t longestFor(const Ask& ask) {
    const bool prefersSomeNodes = !ask.hosts.empty() || !ask.racks.empty() ||
                                  ask.request->gpus.milli > 0 || ask.calendarKind != 0;
    const auto nodes = static_cast<int64_t>(ask.owner->partition->nodes);
    return prefersSomeNodes || nodes == 0 ? 1 : std::min(kLongest, ask.count / nodes);
  }

  Node* node_ = nullptr;
  int64_t length_ = 0;
};

}  // namespace heddle::scheduler
