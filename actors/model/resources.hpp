#pragma once

#include <algorithm>
#include <compare>
#include <map>
#include <string>

#include "actors/model/limits.hpp"
#include "schema/model.capnp.h"

namespace heddle {

inline constexpr std::string_view kCores = "cores";
inline constexpr std::string_view kMemory = "memory";
inline constexpr std::string_view kGpu = "gpu";

struct Resources {
  int64_t milliCores = 0;
  int64_t memoryMib = 0;
  std::map<std::string, int64_t, std::less<>> named{};  // Such as "gpu". None is zero.

  static Resources from(wire::Resources::Reader size);
  void write(wire::Resources::Builder out) const;

  // By name: kCores, kMemory or one of `named`.
  [[nodiscard]] int64_t get(std::string_view resource) const;
  void set(std::string_view resource, int64_t amount);

  template <class Visit>
  void forEach(const Visit& visit) const {
    visit(kCores, milliCores);
    visit(kMemory, memoryMib);
    for (const auto& [name, amount] : named) {
      visit(std::string_view(name), amount);
    }
  }

  // Positive, and small enough that no sum over a cluster overflows.
  [[nodiscard]] bool isValidSize() const;

  [[nodiscard]] bool fitsIn(const Resources& space) const { return timesIn(space) > 0; }

  // How many of this size fit in `space`.
  [[nodiscard]] int64_t timesIn(const Resources& space) const;

  // The largest share that this is of any resource of `whole`.
  [[nodiscard]] double shareOf(const Resources& whole) const;

  [[nodiscard]] Resources times(int64_t count) const;
  [[nodiscard]] std::string text() const;

  Resources& operator+=(const Resources& other);
  Resources& operator-=(const Resources& other) { return *this += other.times(-1); }
  friend Resources operator+(Resources a, const Resources& b) { return a += b; }
  friend Resources operator-(Resources a, const Resources& b) { return a -= b; }

  // An order for keys. To compare amounts, use fitsIn.
  auto operator<=>(const Resources&) const = default;
};

std::string coresText(int64_t milliCores);
std::string memoryText(int64_t mib);

// "2 cores", "1 GiB", "4 gpu".
std::string amountText(std::string_view resource, int64_t amount);

}  // namespace heddle
