#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>
#include <utility>

namespace heddle {

template <class... Args>
struct ErrorFormat;

// What a program may need to know about a failure, so that it need never look at the text.
enum class ErrorCode : uint8_t {
  kOther,
  kNotFound,     // The application, node or container that was named does not exist.
  kForbidden,    // The caller lacks the right.
  kRevoked,      // The caller's credential has been withdrawn for good.
  kStoreFailed,  // Within a manager: its store refused a write, or stopped answering.
  kOverShare,    // The caller holds too much of a limit that users share, and may try again later.
};

// A failure that a person will read: one line naming the cause and, where there is one, the remedy.
class Error : public std::runtime_error {
public:
  explicit Error(const std::string& message) : std::runtime_error(message) {}
  Error(ErrorCode code, const std::string& message) : std::runtime_error(message), code_(code) {}

  // Heddle's own: with actors/model/error.hpp, it takes a format and its arguments.
  template <class First, class... Rest>
  Error(typename ErrorFormat<First, Rest...>::String format, First&& first, Rest&&... rest)
      : Error(ErrorFormat<First, Rest...>::apply(format, std::forward<First>(first),
                                                 std::forward<Rest>(rest)...)) {}
  template <class First, class... Rest>
  Error(ErrorCode code, typename ErrorFormat<First, Rest...>::String format, First&& first,
        Rest&&... rest)
      : Error(code, ErrorFormat<First, Rest...>::apply(format, std::forward<First>(first),
                                                       std::forward<Rest>(rest)...)) {}

  [[nodiscard]] ErrorCode code() const { return code_; }

private:
  ErrorCode code_ = ErrorCode::kOther;
};

}  // namespace heddle
