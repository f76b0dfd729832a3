#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "actors/model/limits.hpp"
#include "runtime/os/digest.hpp"

// Telling whether a stored input is still what was submitted. A shipped file has its SHA-256 in its
// name. A batch's lines are read a part at a time, so they have a checksum for each block.
namespace heddle {

constexpr size_t kInputBlockBytes = 64 * limits::kKib;
static_assert(limits::kPageBytes % kInputBlockBytes == 0);

// One line for each block. Nothing for an input that was stored without them.
using Checksums = std::optional<std::string>;

bool isShippedFile(std::string_view name);
std::string checksumsOf(std::string_view blocks);
// Past the end of the input, the block is empty.
bool isSoundBlock(const Checksums& checksums, size_t index, std::string_view block);

// Checks a whole input, which is given in pages.
class InputCheck {
public:
  InputCheck(std::string name, Checksums checksums)
      : name_(std::move(name)), stored_(std::move(checksums)) {}

  void add(std::string_view page);
  bool passes();  // Call once.

private:
  std::string name_;
  Checksums stored_;
  std::string found_;
  Digest digest_;
};

}  // namespace heddle
