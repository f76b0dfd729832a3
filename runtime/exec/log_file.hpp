#pragma once

#include <algorithm>

#include <fmt/core.h>

#include "actors/model/ids.hpp"
#include "actors/model/owned.hpp"
#include "schema/client.capnp.h"

namespace heddle {

// A log is named for its owner too, so a request that misstates the owner finds nothing.
inline std::string logFileName(wire::Container::Reader container, wire::Stream stream) {
  std::string user = str(container.getUser());
  std::ranges::replace(user, '/', ':');
  return fmt::format("{}.{}.{}", ContainerId::of(container).text(), user,
                     stream == wire::Stream::OUT ? "out" : "err");
}

}  // namespace heddle
