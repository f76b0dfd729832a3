#pragma once

#include <fmt/core.h>

#include "actors/model/public/error.hpp"

namespace heddle {

// Lets an Error be made from a format, which is checked at compile time.
template <class... Args>
struct ErrorFormat {
  using String = fmt::format_string<Args...>;

  static std::string apply(String format, Args&&... args) {
    return fmt::format(format, std::forward<Args>(args)...);
  }
};

}  // namespace heddle
