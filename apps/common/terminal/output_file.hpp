#pragma once

#include <cstdint>
#include <optional>

#include <sys/types.h>

namespace heddle {

// Remembers what a program has added to the file behind one of its descriptors.
class OutputFile {
public:
  explicit OutputFile(int fd) : fd_(fd) {}

  // Call before each write.
  void willAdd(uint64_t bytes);

  // Removes all that was added. False unless it is a regular file that nobody else has added to,
  // or /dev/null.
  bool rewind();

private:
  int fd_;
  std::optional<off_t> start_;
  uint64_t added_ = 0;
};

bool isNullDevice(int fd);
bool leadToSameFile(int one, int other);

}  // namespace heddle
