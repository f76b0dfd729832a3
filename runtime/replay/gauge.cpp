#include "runtime/replay/gauge.hpp"

#include <numeric>
#include <utility>

namespace heddle::replay {

Millis Gauge::stepFor(Millis span) {
  Gauge gauge;
  gauge.widenFor(span);
  return gauge.step_;
}

void Gauge::widenFor(Millis span) {
  for (; span > step_ * kMostSteps; step_ *= 2) {
    for (size_t index = 1; index < areas_.size(); ++index) {
      areas_[index / 2] += std::exchange(areas_[index], 0);
    }
    areas_.resize((areas_.size() + 1) / 2);
  }
}

void Gauge::set(Millis now, double value) {
  if (value == value_) {
    return;
  }
  widenFor(now);
  while (value_ != 0 && since_ < now) {
    const auto index = static_cast<size_t>(since_ / step_);
    const Millis until = std::min(now, (since_ / step_ + 1) * step_);
    areas_.resize(std::max(areas_.size(), index + 1));
    areas_[index] += value_ * static_cast<double>(until - std::exchange(since_, until));
  }
  since_ = now;
  value_ = value;
}

double Gauge::area() const {
  return std::accumulate(areas_.begin(), areas_.end(), 0.0);
}

std::vector<double> Gauge::means(Millis span) const {
  Gauge widened = *this;
  widened.widenFor(span);
  std::vector<double> means;
  for (Millis from = 0; from < span; from += widened.step_) {
    const double area = means.size() < widened.areas_.size() ? widened.areas_[means.size()] : 0;
    means.push_back(area / static_cast<double>(std::min(widened.step_, span - from)));
  }
  return means;
}

}  // namespace heddle::replay
