#include "runtime/http/history.hpp"

#include <algorithm>
#include <cmath>

namespace heddle::http {
namespace {

constexpr ptrdiff_t kMostPoints = 360;
constexpr std::array kColumns{"cores",      "used_cores",      "waiting_cores",
                              "memory_mib", "used_memory_mib", "waiting_memory_mib"};

}  // namespace

void History::add(uint64_t now, wire::Overview::Reader overview) {
  Sample sample{now, {}};
  size_t column = 0;
  for (const auto size : {overview.getCapacity(), overview.getUsed(), overview.getWaiting()}) {
    sample.values.at(column) = static_cast<float>(size.getMilliCores()) / 1000;
    sample.values.at(column++ + 3) = static_cast<float>(size.getMemoryMib());
  }
  while (!samples_.empty() && samples_.back().time >= now) {
    samples_.pop_back();  // The clock was set back.
  }
  samples_.push_back(sample);
  if (std::ssize(samples_) > kSpan / kInterval) {
    samples_.pop_front();
  }
}

Json History::since(uint64_t from) const {
  auto next = std::ranges::lower_bound(samples_, from, {}, &Sample::time);
  const ptrdiff_t step = (samples_.end() - next + kMostPoints - 1) / kMostPoints;
  Json columns{{"time_ms", Json::array()}};
  for (const char* name : kColumns) {
    columns[name] = Json::array();
  }
  while (next != samples_.end()) {
    const ptrdiff_t count = std::min(step, samples_.end() - next);
    for (size_t column = 0; column < kColumns.size(); ++column) {
      double sum = 0;
      std::for_each(next, next + count, [&](const Sample& one) { sum += one.values.at(column); });
      columns[kColumns.at(column)].push_back(std::round(1000 * sum / static_cast<double>(count)) /
                                             1000);
    }
    next += count;
    columns["time_ms"].push_back(std::prev(next)->time);
  }
  return columns;
}

}  // namespace heddle::http
