#pragma once

#include "runtime/os/files.hpp"

namespace heddle::cli {

struct Listener {
  Fd socket;
  std::string address;  // By which others can reach it.
};

// On `chosen`, which `setting` gave. If that is empty, on loopback: at the address that `memo`
// holds, or else the usual one, or else on any free port.
Listener listenAsSet(const std::string& chosen, const char* setting, const Path& memo,
                     const char* usual);

}  // namespace heddle::cli
