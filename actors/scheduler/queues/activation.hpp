#pragma once

#include "actors/scheduler/queues/limits.hpp"

namespace heddle::scheduler {

// Decides when an application may start, under the limits on running applications and on masters.
// Until it may, its asks stay out of line.
class Activation {
public:
  void add(App& app, bool alreadyStarted);
  void remove(App& app);

  // Starts those that may, in order, and returns them. One that may not holds up nobody behind it.
  std::vector<App*> run(wire::Policy::Reader policy);

  // The limits may have eased.
  void lookAgain() { due_ = true; }

  [[nodiscard]] Verdict obstacleTo(const App& app, wire::Policy::Reader policy) const;
  [[nodiscard]] bool anyWaiting() const { return !waiting_.empty(); }

private:
  void setRunning(App& app, bool running);

  std::map<std::pair<int64_t, uint32_t>, App*> waiting_;
  std::map<std::string, int64_t> runningByUser_;
  bool due_ = false;
};

}  // namespace heddle::scheduler
