#include "runtime/store/input_check.hpp"

#include <zlib.h>

#include "actors/model/store_keys.hpp"

namespace heddle {
namespace {

constexpr size_t kChecksumLineBytes = 9;

std::string_view lastPartOf(std::string_view name) {
  return name.substr(name.rfind('.') + 1);
}

}  // namespace

bool isShippedFile(std::string_view name) {
  return name.find('.') != name.rfind('.') && keys::isDigest(lastPartOf(name));
}

std::string checksumsOf(std::string_view blocks) {
  std::string lines;
  for (size_t start = 0; start < blocks.size(); start += kInputBlockBytes) {
    const auto block = blocks.substr(start, kInputBlockBytes);
    lines += fmt::format("{:08x}\n",
                         crc32_z(0, reinterpret_cast<const Bytef*>(block.data()), block.size()));
  }
  return lines;
}

bool isSoundBlock(const Checksums& checksums, size_t index, std::string_view block) {
  return !checksums || checksums->substr(std::min(index * kChecksumLineBytes, checksums->size()),
                                         kChecksumLineBytes) == checksumsOf(block);
}

void InputCheck::add(std::string_view page) {
  if (isShippedFile(name_)) {
    digest_.add(page);
  } else {
    found_ += checksumsOf(page);
  }
}

bool InputCheck::passes() {
  return isShippedFile(name_) ? digest_.hex() == lastPartOf(name_) : !stored_ || *stored_ == found_;
}

}  // namespace heddle
