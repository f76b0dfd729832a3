#pragma once

#include "runtime/replay/workload.hpp"

namespace heddle::replay {

// A value through time, kept as a bounded number of steps that widen as time goes on.
class Gauge {
public:
  // The width of a step once so much time has passed.
  static Millis stepFor(Millis span);

  void set(Millis now, double value);
  void add(Millis now, double change) { set(now, value_ + change); }
  [[nodiscard]] double value() const { return value_; }

  // The value times the milliseconds that it held, up to its last change.
  [[nodiscard]] double area() const;

  // Its mean in each of the steps that cover `span`.
  [[nodiscard]] std::vector<double> means(Millis span) const;

private:
  static constexpr Millis kMostSteps = 400;

  void widenFor(Millis span);

  std::vector<double> areas_;
  Millis step_ = 125;  // So that steps come to be whole seconds.
  Millis since_ = 0;
  double value_ = 0;
};

}  // namespace heddle::replay
