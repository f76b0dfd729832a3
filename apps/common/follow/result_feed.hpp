#pragma once

#include <string>
#include <vector>

#include "runtime/client/connection/wire_client.hpp"

namespace heddle {

// Gives each of a batch's results once, in the order in which they were stored.
class ResultFeed {
public:
  ResultFeed(WireClient& client, const AppId& app) : client_(client), app_(app) {}

  // Empty once all that `app` counts have been given.
  std::vector<TaskReport> nextPage(wire::AppReport::Reader app);

  // What to say of a result after its output, if anything: that it is one of several tasks and
  // failed, or, for the first such task only, that it left processes behind.
  std::string noticeOf(wire::Task::Reader result);

private:
  WireClient& client_;
  AppId app_;
  uint32_t taken_ = 0;
  bool announcesFailures_ = false;
  bool warnedOfLeftovers_ = false;
};

}  // namespace heddle
