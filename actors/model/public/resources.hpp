#pragma once

#include <compare>
#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>

namespace heddle {

namespace wire {
struct Resources;
}  // namespace wire

// Names of resources.
inline constexpr std::string_view kCores = "cores";
inline constexpr std::string_view kMemory = "memory";
inline constexpr std::string_view kGpu = "gpu";

// An amount of each resource: a container's size, a node's capacity, or a sum of those.
struct Resources {
  int64_t milliCores = 0;  // Thousandths of a core.
  int64_t memoryMib = 0;   // Mebibytes.
  // The other resources, such as "gpu". No entry is zero, which `set` sees to.
  std::map<std::string, int64_t, std::less<>> named{};

  // By name: kCores, kMemory or one of `named`.
  [[nodiscard]] int64_t get(std::string_view resource) const;
  void set(std::string_view resource, int64_t amount);

  // Calls `visit(name, amount)` for each resource.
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

  // Heddle's own: actors/model/resources.hpp declares these.
  template <class Wire = wire::Resources>
  static Resources from(typename Wire::Reader size);
  template <class Wire = wire::Resources>
  void write(typename Wire::Builder out) const;
};

}  // namespace heddle
