#pragma once

// In C++20, Clang finds KJ 0.9's comparisons with a `const char*` on the left ambiguous with their
// own reversals, unless both are declared before the first use.
namespace kj {
class StringPtr;
inline bool operator==(const char* a, const StringPtr& b);
inline bool operator!=(const char* a, const StringPtr& b);
}  // namespace kj
