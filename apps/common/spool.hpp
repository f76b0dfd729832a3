#pragma once

#include "runtime/os/files.hpp"

namespace heddle {

// Bytes that must wait, in a nameless file in TMPDIR. The file is made when it is first needed.
class Spool {
public:
  // `contents` is for messages: "early tasks' output".
  explicit Spool(std::string contents);

  void append(std::string_view bytes);
  [[nodiscard]] uint64_t size() const { return size_; }
  [[nodiscard]] std::string read(uint64_t offset, size_t size) const {
    return readAt(file_, offset, size);
  }

  // These give disk space back: that of some bytes which are no longer needed, or of all.
  void release(uint64_t offset, uint64_t size);
  void clear();

private:
  std::string contents_;
  Path folder_;
  Fd file_;
  uint64_t size_ = 0;
};

}  // namespace heddle
