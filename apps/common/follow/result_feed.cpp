#include "apps/common/follow/result_feed.hpp"

#include <utility>

#include <fmt/core.h>

#include "actors/model/error.hpp"

namespace heddle {

std::vector<TaskReport> ResultFeed::nextPage(wire::AppReport::Reader app) {
  announcesFailures_ = app.getTasks().getTotal() > 1;
  if (taken_ >= resultsOf(app)) {
    return {};
  }
  auto page = client_.results(app_, taken_);
  if (page.empty()) {
    throw Error("the store lacks results of {}; see 'heddle admin inspect'", app_.text());
  }
  taken_ += page.size();
  return page;
}

std::string ResultFeed::noticeOf(wire::Task::Reader result) {
  const Exit exit = Exit::from(result.getRun().getExit());
  if (exit.succeeded() && !exit.diagnostics.empty() && !std::exchange(warnedOfLeftovers_, true)) {
    return fmt::format("task {}: {}", result.getIndex(), exit.diagnostics);
  }
  // Tasks that were stopped with their application need no line each.
  if (!announcesFailures_ || result.getState() != wire::TaskState::FAILED) {
    return "";
  }
  const auto line = view(result.getLine());
  return fmt::format("task {}{} {}", result.getIndex(),
                     line.empty() ? "" : fmt::format(" ({:.200})", line), exit.text());
}

}  // namespace heddle
