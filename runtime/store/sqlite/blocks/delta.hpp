#pragma once

#include <cstdint>
#include <string>
#include <string_view>

// Bytes written as their difference from other bytes, a word of eight at a time. Records of one
// kind have their fields in the same places, so two of them differ in a few bytes of a few words.
// A delta holds no byte of its base, so an erased base leaves nothing of itself behind.
// docs/store.md specifies the encoding.
namespace heddle::blocks {

void appendDelta(std::string_view base, std::string_view text, std::string& delta);

// These two throw Error on bytes that were not written by their counterparts.
void applyDelta(std::string_view base, std::string_view delta, std::string& text);
size_t takeVarint(std::string_view& bytes);

void appendVarint(size_t number, std::string& bytes);

// Word `index` of `bytes`, which count as followed by zeros.
uint64_t wordAt(std::string_view bytes, size_t index);

}  // namespace heddle::blocks
