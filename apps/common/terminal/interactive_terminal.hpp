#pragma once

#include <chrono>
#include <functional>
#include <string>
#include <vector>

#include "apps/common/terminal/output_file.hpp"
#include "schema/client.capnp.h"

namespace heddle {

// Thrown when the reader of stdout has gone, which is no error.
struct OutputClosed : std::exception {};

// A program's stdout and stderr, with a progress line that gives way to other output.
class Terminal {
public:
  // How bytes reach stdout and stderr. Without one, every write blocks.
  class Writer {
  public:
    // False, with errno set, on failure.
    virtual bool write(int fd, std::string_view bytes) = 0;
    // To stderr. It may be called from anywhere, and so may be put off.
    virtual void tell(std::string_view bytes) = 0;

  protected:
    ~Writer() = default;
  };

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

  // Takes back all that was written to the stream's file, if that can be done.
  bool rewind(wire::Stream stream) { return fileOf(stream).rewind(); }

  void setWriter(Writer* writer) { writer_ = writer; }

  [[nodiscard]] bool outIsTerminal() const { return outIsTerminal_; }
  // As after 2>&1.
  [[nodiscard]] bool errJoinsOut() const { return errJoinsOut_; }
  [[nodiscard]] bool closed() const { return closed_; }

  // Runs a program's body, and turns what it throws into one line and an exit status.
  int guard(const std::function<int()>& body);

private:
  void clearProgress();
  void tell(std::string_view bytes);
  OutputFile& fileOf(wire::Stream stream) {
    return stream == wire::Stream::OUT || errJoinsOut_ ? out_ : err_;
  }

  std::string program_;
  bool outIsTerminal_;
  bool errJoinsOut_;
  bool showsProgress_;
  OutputFile out_;
  OutputFile err_;
  Writer* writer_ = nullptr;
  bool progressShown_ = false;
  bool midLine_ = false;
  bool closed_ = false;
};

// Aligned columns, leaving out any that has only a heading. Control characters in cells are
// escaped.
std::string table(const std::vector<std::vector<std::string>>& rows);

}  // namespace heddle
