#pragma once

#include <deque>

#include "apps/demandspike/report/document.hpp"

namespace demandspike {

// A run's snapshots on stderr: a few lines redrawn in place on a terminal, and otherwise a line
// every ten seconds.
class LiveView {
public:
  explicit LiveView(heddle::Terminal& terminal);
  LiveView(const LiveView&) = delete;
  LiveView& operator=(const LiveView&) = delete;
  ~LiveView() { clear(); }

  void show(const Json& snapshot);

  // Makes way for other output.
  void clear();

private:
  heddle::Terminal& terminal_;
  bool redraws_;
  bool shown_ = false;
  std::deque<double> rates_;
  std::deque<double> latencies_;
};

}  // namespace demandspike
