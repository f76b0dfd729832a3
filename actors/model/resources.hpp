#pragma once

#include <algorithm>
#include <compare>
#include <string>

#include "actors/model/limits.hpp"
#include "schema/model.capnp.h"

namespace heddle {

struct Resources {
  int64_t milliCores = 0;
  int64_t memoryMib = 0;

  static Resources from(wire::Resources::Reader size) {
    return {size.getMilliCores(), size.getMemoryMib()};
  }

  void write(wire::Resources::Builder out) const {
    out.setMilliCores(milliCores);
    out.setMemoryMib(memoryMib);
  }

  // Positive, and small enough that no sum over a cluster overflows.
  [[nodiscard]] bool isValidSize() const {
    return milliCores > 0 && memoryMib > 0 && fitsIn({limits::kMilliCores, limits::kMemoryMib});
  }

  [[nodiscard]] bool fitsIn(const Resources& space) const {
    return milliCores <= space.milliCores && memoryMib <= space.memoryMib;
  }

  // How many of this size fit in `space`.
  [[nodiscard]] int64_t timesIn(const Resources& space) const {
    return std::max<int64_t>(0,
                             std::min(space.milliCores / milliCores, space.memoryMib / memoryMib));
  }

  [[nodiscard]] std::string text() const;

  Resources& operator+=(const Resources& other) { return *this = *this + other; }
  Resources& operator-=(const Resources& other) { return *this = *this - other; }

  friend Resources operator+(const Resources& a, const Resources& b) {
    return {a.milliCores + b.milliCores, a.memoryMib + b.memoryMib};
  }
  friend Resources operator-(const Resources& a, const Resources& b) {
    return {a.milliCores - b.milliCores, a.memoryMib - b.memoryMib};
  }
  friend Resources largestOfEach(const Resources& a, const Resources& b) {
    return {std::max(a.milliCores, b.milliCores), std::max(a.memoryMib, b.memoryMib)};
  }

  // An order for keys. To compare amounts, use fitsIn.
  auto operator<=>(const Resources&) const = default;
};

std::string coresText(int64_t milliCores);
std::string memoryText(int64_t mib);

}  // namespace heddle
