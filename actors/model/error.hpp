#pragma once

#include <stdexcept>

#include <fmt/core.h>

namespace heddle {

// A failure that a person will read: one line naming the cause and, where there is one, the remedy.
class Error : public std::runtime_error {
public:
  template <class... Args>
  explicit Error(fmt::format_string<Args...> format, Args&&... args)
      : std::runtime_error(fmt::format(format, std::forward<Args>(args)...)) {}
};

// Two kinds that a caller may need to tell from the rest.
struct NotFound : Error {
  using Error::Error;
};
struct Forbidden : Error {
  using Error::Error;
};

}  // namespace heddle
