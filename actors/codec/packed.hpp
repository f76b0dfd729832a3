#pragma once

#include "actors/model/owned.hpp"

namespace heddle {

// Words without their zero bytes.
class PackedWords {
public:
  PackedWords() = default;
  explicit PackedWords(std::span<const uint64_t> words);

  explicit operator bool() const { return bytes_ != nullptr; }
  [[nodiscard]] uint32_t size() const;
  void unpackInto(uint64_t* zeroed) const;

private:
  // The count of words; then for each, a mask of its bytes that are not zero, and those bytes.
  std::unique_ptr<uint8_t[]> bytes_;
};

// A struct in a third of the memory, for tables that have a row for each running container.
template <class T>
class Packed {
public:
  Packed() = default;
  explicit Packed(const Owned<T>& source) : words_(source.words()) {}

  explicit operator bool() const { return static_cast<bool>(words_); }

  [[nodiscard]] Owned<T> unpacked() const {
    return !words_ ? Owned<T>() : Owned<T>::layOut(words_.size(), [this](uint64_t* block) {
      words_.unpackInto(block);
      return words_.size();
    });
  }

private:
  PackedWords words_;
};

}  // namespace heddle
