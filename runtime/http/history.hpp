#pragma once

#include <chrono>
#include <deque>

#include "runtime/http/json/report_json.hpp"

namespace heddle::http {

// The cluster's capacity, use and waiting demand over the last day. It is kept only in memory.
class History {
public:
  static constexpr std::chrono::seconds kInterval{5};
  static constexpr std::chrono::seconds kSpan = std::chrono::hours(24);

  void add(uint64_t now, wire::Overview::Reader overview);
  // As columns, with neighbouring samples averaged where there are many.
  [[nodiscard]] Json since(uint64_t from) const;

private:
  struct Sample {
    uint64_t time;
    std::array<float, 6> values;
  };

  std::deque<Sample> samples_;
};

}  // namespace heddle::http
