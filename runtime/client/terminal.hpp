#pragma once

#include <functional>
#include <string>
#include <string_view>

namespace heddle {

// A program's stdout and stderr, used as Heddle's own programs use them. Making one ignores
// SIGPIPE.
class Terminal {
public:
  // `program` is the name that begins each notice.
  explicit Terminal(std::string program);
  Terminal(const Terminal&) = delete;
  Terminal& operator=(const Terminal&) = delete;
  virtual ~Terminal() = default;

  // Writes to stdout, unbuffered. Throws if that fails.
  virtual void print(std::string_view text);

  // Writes one line to stderr, after the program's name. Control characters are escaped.
  virtual void notice(std::string_view text);

  // Runs a program's body, and returns its exit status. What it throws becomes a notice and status
  // 1; but if stdout's reader has gone, it ends silently, with the status of SIGPIPE.
  int guard(const std::function<int()>& body);

  // Whether a write has found that its reader is gone.
  [[nodiscard]] bool closed() const { return closed_; }

protected:
  [[nodiscard]] std::string noticeLine(std::string_view text) const;
  // For a write that has failed and set errno.
  [[noreturn]] void throwWriteFailure();

private:
  std::string program_;
  bool closed_ = false;
};

}  // namespace heddle
