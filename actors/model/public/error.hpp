#pragma once

#include <stdexcept>
#include <string>
#include <utility>

namespace heddle {

template <class... Args>
struct ErrorFormat;

// A failure that a person will read: one line naming the cause and, where there is one, the remedy.
class Error : public std::runtime_error {
public:
  explicit Error(const std::string& message) : std::runtime_error(message) {}

  // Heddle's own: with actors/model/error.hpp, it takes a format and its arguments.
  template <class First, class... Rest>
  Error(typename ErrorFormat<First, Rest...>::String format, First&& first, Rest&&... rest)
      : Error(ErrorFormat<First, Rest...>::apply(format, std::forward<First>(first),
                                                 std::forward<Rest>(rest)...)) {}
};

// Two kinds that a caller may need to tell from the rest.
struct NotFound : Error {
  using Error::Error;
};
struct Forbidden : Error {
  using Error::Error;
};

}  // namespace heddle
