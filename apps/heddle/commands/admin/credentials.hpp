#pragma once

#include <string>

#include "runtime/client/terminal.hpp"

// What `heddle token` shares with `heddle admin`. Both return an exit status.
namespace heddle::cli {

// One of the three is given.
struct RevokeOptions {
  std::string serial{};
  std::string user{};
  std::string node{};
};

int listCredentials(Terminal& terminal, bool ownTokens, bool json);
int revokeCredentials(Terminal& terminal, const RevokeOptions& options);

}  // namespace heddle::cli
