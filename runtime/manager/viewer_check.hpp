#pragma once

#include <optional>
#include <string>
#include <utility>

#include "actors/model/ids.hpp"
#include "runtime/host/supervisor.hpp"

namespace heddle {

// Asks the manager, for one bulk connection, whether its user may view another's container.
class ViewerCheck {
public:
  ViewerCheck(EventLoop& loop, Remote<Supervisor> manager, Owned<wire::Identity> who)
      : loop_(loop), manager_(std::move(manager)), who_(std::move(who)) {}

  // Broken if the manager does not answer.
  kj::Promise<bool> mayView(wire::Container::Reader container);

private:
  kj::Promise<bool> ask(const AppId& app, const std::string& owner);

  EventLoop& loop_;
  Remote<Supervisor> manager_;
  Owned<wire::Identity> who_;
  // The latest question, and its answer. That stays true, since an application's viewers never
  // change, and a connection is closed when its user's groups do.
  std::optional<std::pair<AppId, std::string>> asked_;
  kj::ForkedPromise<bool> answer_ = nullptr;
};

}  // namespace heddle
