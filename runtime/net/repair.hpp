#pragma once

#include "runtime/net/event_loop.hpp"
#include "runtime/os/logging.hpp"

namespace heddle {

// Calls `repair` every second, for a daemon to put back whichever of its files have been deleted.
// It leaves off while `folder` is gone altogether. A lasting failure is logged once.
// The promise never resolves.
inline kj::Promise<void> keepRepairing(EventLoop& loop, const Path& folder,
                                       const std::function<void()>& repair,
                                       const std::string& lastProblem = {}) {
  return loop.after(std::chrono::seconds(1)).then([&loop, folder, repair, lastProblem] {
    std::string problem;
    try {
      if (std::filesystem::exists(folder)) {
        repair();
      }
    } catch (const std::exception& error) {
      problem = error.what();
    }
    if (!problem.empty() && problem != lastProblem) {
      log(Level::kError, "home", problem);
    }
    return keepRepairing(loop, folder, repair, problem);
  });
}

}  // namespace heddle
