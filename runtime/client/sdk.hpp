#pragma once

// The one header that an application includes. docs/sdk.md is the guide. It and the headers that it
// includes are the public ones: they need only the standard library.

#include <filesystem>
#include <memory>

#include "actors/appmaster/sdk/master.hpp"
#include "actors/model/public/error.hpp"
#include "runtime/client/client.hpp"
#include "runtime/client/terminal.hpp"
#include "runtime/client/worker.hpp"

namespace heddle {

// Runs a master in the container that `heddle submit` gave it. Returns its exit status.
int runManaged(const std::shared_ptr<Master>& master);

// Submits an application, and runs its master in this process. Ctrl-C kills the application.
int runUnmanaged(Client& client, Submission submission, const std::shared_ptr<Master>& master);

// The path of the running program, for a master whose workers run it too.
std::filesystem::path ownProgram();

}  // namespace heddle
