#include "actors/node/container/filter_wait.hpp"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include "actors/node/container/termination.hpp"

namespace heddle::node {
namespace {

constexpr std::chrono::seconds kLongestFilterSilence{30};
constexpr std::chrono::minutes kLongestFilterTime{10};  // Counted anew after a pause.

void noteStoppedWriter(const std::vector<OutputWriter>& writers, Exit& exit) {
  for (const OutputWriter& writer : writers) {
    if (exit.succeeded() && !writer.isFilter) {
      exit.diagnostics = fmt::format(
          "it left '{}' running, which was stopped; if that had more to print, 'wait' for it",
          writer.process.name);
    }
  }
}

}  // namespace

FilterWait::Progress FilterWait::check(ContainerDriver& driver, const Output& output, Exit& exit) {
  const Instant now = driver.now();
  const auto writers = driver.outputWriters();
  const auto filters = filtersAmong(writers);
  if (!begunAt_) {
    begunAt_ = lastOutputAt_ = now;
    noteStoppedWriter(writers, exit);
    if (!filters.empty()) {
      driver.signal(ContainerDriver::Signal::kTerminate, filters);
    }
  } else if (now >= *begunAt_ + kDefaultGrace) {
    driver.signal(ContainerDriver::Signal::kKill, filters);
  }
  if (filters.empty()) {
    return Progress::kFinished;
  }
  if (const uint64_t bytes = output.out().bytes() + output.err().bytes();
      std::exchange(bytes_, bytes) != bytes || output.awaitsReader()) {
    lastOutputAt_ = now;
  }
  const Instant deadline = std::min(lastOutputAt_ + kLongestFilterSilence,
                                    std::max(*begunAt_, output.lastPause()) + kLongestFilterTime);
  return now < deadline ? Progress::kWaiting : Progress::kTooSlow;
}

std::set<int> filtersAmong(const std::vector<OutputWriter>& writers) {
  std::set<int> filters;
  for (const OutputWriter& writer : writers) {
    if (writer.isFilter) {
      filters.insert(writer.process.pid);
    }
  }
  return filters;
}

}  // namespace heddle::node
