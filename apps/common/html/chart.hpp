#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace heddle {

// A chart of series that share their x values, as inline SVG that needs no script.
struct Chart {
  struct Series {
    std::string name;
    std::string style;  // Its CSS classes. With "area", it is filled down to the axis.
    std::vector<std::optional<double>> values{};
  };

  struct Tick {
    double x;
    std::string label;
  };

  std::string title;
  std::string caption;
  std::function<std::string(double)> valueText;
  bool logarithmic = false;

  // Value n holds from edges[n] to edges[n + 1], or with `smooth`, at edges[n].
  bool smooth = false;
  std::vector<double> edges{};
  std::vector<std::string> labels{};  // One for each value, shown when it is pointed at.
  std::vector<Tick> ticks{};
  std::vector<Series> series{};
  std::vector<std::pair<double, double>> shaded{};
  std::string shadeName{};

  [[nodiscard]] std::string html() const;
};

}  // namespace heddle
