#pragma once

#include "apps/demandspike/basics.hpp"

// Figures as people read them.
namespace demandspike {

// "1,234,567".
inline std::string grouped(uint64_t count) {
  return fmt::format("{}", fmt::group_digits(count));
}

// Three significant digits, and never an exponent.
inline std::string roughly(double value) {
  const int decimals = value >= 99.95 ? 0 : value >= 9.995 ? 1 : value >= 0.9995 ? 2 : 3;
  return fmt::format("{:.{}f}", value, decimals);
}

inline std::string millisecondsText(double milliseconds) {
  return milliseconds < 999.5 ? roughly(milliseconds) + " ms" : roughly(milliseconds / 1000) + " s";
}

inline std::string rateText(double perSecond) {
  return (perSecond >= 100 ? grouped(std::llround(perSecond)) : fmt::format("{:.3g}", perSecond)) +
         "/s";
}

inline std::string bytesText(uint64_t bytes) {
  auto amount = static_cast<double>(bytes);
  std::string_view unit;
  for (const std::string_view larger : {"KiB", "MiB", "GiB", "TiB"}) {
    if (amount >= 1000) {
      amount /= kKib;
      unit = larger;
    }
  }
  return unit.empty() ? fmt::format("{} B", bytes) : fmt::format("{} {}", roughly(amount), unit);
}

}  // namespace demandspike
