#include "apps/common/html/chart.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "apps/common/html/page.hpp"

namespace heddle {
namespace {

constexpr double kChartWidth = 1000;
constexpr double kChartHeight = 230;
constexpr double kPlotLeft = 72;
constexpr double kPlotRight = kChartWidth - 28;
constexpr double kPlotTop = 10;
constexpr double kPlotBottom = kChartHeight - 26;

// The least of 1, 2 and 5 times a power of ten that is at least `least`.
double roundStep(double least) {
  const double power = std::pow(10, std::floor(std::log10(least)));
  const double digit = least / power;
  return power * (digit <= 1 ? 1 : digit <= 2 ? 2 : digit <= 5 ? 5 : 10);
}

// Maps a chart's values onto its picture, and draws its parts.
class Plot {
public:
  explicit Plot(const Chart& chart) : chart_(chart) {
    constexpr double kSmallest = 1e-3;
    double least = HUGE_VAL;
    double most = 0;
    for (const Chart::Series& series : chart.series) {
      for (const auto& value : series.values) {
        least = value ? std::min(least, std::max(*value, kSmallest)) : least;
        most = std::max(most, value.value_or(0));
      }
    }
    if (chart.logarithmic && most > 0) {
      levels_ = {std::pow(10, std::floor(std::log10(least)))};
      do {
        levels_.push_back(levels_.back() * 10);
      } while (levels_.back() < most);
    } else {
      const double step = roundStep((most > 0 ? most : 4) / 4);
      levels_ = {0};
      do {
        levels_.push_back(levels_.back() + step);
      } while (levels_.back() < most);
    }
  }

  [[nodiscard]] std::string axes() const {
    std::string svg;
    for (const auto& [from, to] : chart_.shaded) {
      svg += box("gap", from, to) + "</rect>";
    }
    for (const double level : levels_) {
      svg +=
          fmt::format(R"(<path class="grid" d="M{} {:.1f}H{}"/>)", kPlotLeft, y(level), kPlotRight);
      svg += fmt::format(R"(<text x="{}" y="{:.1f}" text-anchor="end">{}</text>)", kPlotLeft - 8,
                         y(level) + 4, escaped(chart_.valueText(level)));
    }
    for (const auto& [at, label] : chart_.ticks) {
      svg += fmt::format(R"(<path class="grid" d="M{:.1f} {}v5"/>)", x(at), kPlotBottom);
      svg += fmt::format(R"(<text x="{:.1f}" y="{}" text-anchor="middle">{}</text>)", x(at),
                         kChartHeight - 6, escaped(label));
    }
    return svg;
  }

  [[nodiscard]] std::string line(const Chart::Series& series) const {
    const bool filled = series.style.find("area") != std::string::npos;
    std::string path;
    bool drawing = false;
    for (size_t index = 0; index < series.values.size(); ++index) {
      const auto value = series.values[index];
      const double left = x(chart_.edges[index]);
      if (value) {
        path += drawing ? "L" : filled ? fmt::format("M{:.1f} {}L", left, kPlotBottom) : "M";
        path += fmt::format("{:.1f} {:.1f}", left, y(*value));
        path += chart_.smooth ? "" : fmt::format("H{:.1f}", x(chart_.edges[index + 1]));
      }
      drawing = value && index + 1 < series.values.size() && series.values[index + 1];
      path += filled && value && !drawing ? fmt::format("V{}", kPlotBottom) : "";
    }
    return fmt::format(R"(<path class="series {}" d="{}"/>)", series.style, path);
  }

  // A column that shows its values when it is pointed at.
  [[nodiscard]] std::string column(size_t index) const {
    std::string tip = chart_.labels[index];
    for (const Chart::Series& series : chart_.series) {
      if (const auto value = series.values[index]) {
        tip += fmt::format("\n{}: {}", series.name, chart_.valueText(*value));
      }
    }
    const size_t next = std::min(index + 1, chart_.edges.size() - 1);
    return box("column", chart_.edges[index], chart_.edges[next]) + "<title>" + escaped(tip) +
           "</title></rect>";
  }

private:
  [[nodiscard]] std::string box(const char* style, double from, double to) const {
    return fmt::format(R"(<rect class="{}" x="{:.1f}" y="{}" width="{:.1f}" height="{}">)", style,
                       x(from), kPlotTop, std::max(1.0, x(to) - x(from)), kPlotBottom - kPlotTop);
  }

  [[nodiscard]] double x(double at) const {
    return std::lerp(kPlotLeft, kPlotRight, std::clamp(at / chart_.edges.back(), 0.0, 1.0));
  }

  [[nodiscard]] double y(double value) const {
    const double low = levels_.front();
    const double part = low > 0
                            ? std::log(std::max(value, low) / low) / std::log(levels_.back() / low)
                            : value / levels_.back();
    return std::lerp(kPlotBottom, kPlotTop, part);
  }

  const Chart& chart_;
  std::vector<double> levels_;
};

}  // namespace

std::string Chart::html() const {
  if (labels.empty()) {
    return "";
  }
  const Plot plot(*this);
  std::string legend;
  std::string svg = plot.axes();
  for (const Series& each : series) {
    legend += fmt::format(R"(<li class="{}">{}</li>)", each.style, escaped(each.name));
    svg += plot.line(each);
  }
  legend += shaded.empty() ? "" : R"(<li class="gap">)" + escaped(shadeName) + "</li>";
  for (size_t index = 0; index < labels.size(); ++index) {
    svg += plot.column(index);
  }
  return fmt::format(
             R"(<section><header><h2>{0}</h2><p>{1}</p><ul class="legend">{2}</ul></header>)"
             R"(<svg viewBox="0 0 {3} {4}" role="img" aria-label="{0}">{5}</svg></section>)",
             escaped(title), escaped(caption), legend, kChartWidth, kChartHeight, svg) +
         "\n";
}

}  // namespace heddle
