#pragma once

#include <chrono>
#include <functional>
#include <string>
#include <vector>

#include "schema/client.capnp.h"

namespace heddle {

// Thrown when the reader of stdout has gone, which is no error.
struct OutputClosed : std::exception {};

// A program's stdout and stderr, with a progress line that gives way to other output.
class Terminal {
public:
  explicit Terminal(std::string program);
  Terminal(const Terminal&) = delete;
  Terminal& operator=(const Terminal&) = delete;
  ~Terminal() { clearProgress(); }

  // Bytes, as they are.
  void write(wire::Stream stream, std::string_view bytes);
  void print(std::string_view text) { write(wire::Stream::OUT, text); }

  // One line on stderr, with the program's name. Control characters are escaped.
  void notice(std::string_view text);

  // Shown only if stderr is a terminal and stdout is no pipe, and never in the middle of a line of
  // output.
  void showProgress(double fraction, std::string_view caption);

  [[nodiscard]] bool closed() const { return closed_; }

  // Runs a program's body, and turns what it throws into one line and an exit status.
  int guard(const std::function<int()>& body);

private:
  void clearProgress();

  std::string program_;
  bool outIsTerminal_;
  bool showsProgress_;
  bool progressShown_ = false;
  bool midLine_ = false;
  bool closed_ = false;
};

// Aligned columns, leaving out any that has only a heading. Control characters in cells are
// escaped.
std::string table(const std::vector<std::vector<std::string>>& rows);

}  // namespace heddle
