#pragma once

// The one header that an application includes. docs/sdk.md is the guide.

#include "actors/appmaster/sdk/master.hpp"
#include "actors/model/error.hpp"
#include "actors/model/text.hpp"
#include "apps/common/follow/follow.hpp"
#include "runtime/client/worker.hpp"
#include "runtime/config/units.hpp"
#include "runtime/os/process.hpp"

namespace heddle {

// Runs a master in the container that `heddle submit` gave it. Returns its exit status.
int runManaged(const std::shared_ptr<Master>& master);

// Submits an application, and runs its master in this process. Ctrl-C kills the application.
int runUnmanaged(Client& client, Submission submission, const std::shared_ptr<Master>& master);

}  // namespace heddle
