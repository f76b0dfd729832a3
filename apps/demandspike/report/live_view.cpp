#include "apps/demandspike/report/live_view.hpp"

#include <unistd.h>

#include "apps/demandspike/report/numbers.hpp"
#include "apps/demandspike/report/tables.hpp"

namespace demandspike {
namespace {

constexpr size_t kBarColumns = 24;
constexpr int64_t kSecondsBetweenLines = 10;

// The view's lines must not wrap, or it could not find its own top again.
constexpr std::string_view kStopWrapping = "\x1b[?7l";
constexpr std::string_view kWrapAgain = "\x1b[?7h";
constexpr std::string_view kEraseFourLines = "\r\x1b[4A\x1b[J";

// Adds `value` to `history`, and draws that.
std::string sparkline(std::deque<double>& history, double value) {
  constexpr std::array kHeights{"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
  history.push_back(value);
  if (history.size() > kBarColumns) {
    history.pop_front();
  }
  const double most = std::ranges::max(history);
  std::string line;
  for (const double each : history) {
    line += kHeights.at(most > 0 ? std::lround(each / most * (kHeights.size() - 1)) : 0);
  }
  return line + std::string(kBarColumns - history.size(), ' ');
}

std::string progressBar(size_t percent) {
  std::string bar;
  for (size_t column = 0; column < kBarColumns; ++column) {
    bar += column < percent * kBarColumns / 100 ? "━" : "·";
  }
  return bar;
}

}  // namespace

LiveView::LiveView(heddle::Terminal& terminal)
    : terminal_(terminal),
      redraws_(isatty(STDERR_FILENO) == 1 && heddle::environmentValue("TERM") != "dumb") {}

void LiveView::show(const Json& snapshot) {
  const int64_t second = snapshot.at("second");
  const size_t percent = snapshot.at("percent");
  const std::string progress = fmt::format("{}% after {}, {}", percent, timeText(startOf(second)),
                                           heddle::printable(snapshot.value("crew", "")));
  const std::string rate =
      rateText(snapshot.at("rate")) +
      (snapshot.contains("plan") ? " of " + rateText(snapshot.at("plan")) + " planned" : "");
  const std::string latency =
      fmt::format("p50 {}, p99 {}, max {}", latencyText(snapshot.at("p50")),
                  latencyText(snapshot.at("p99")), latencyText(snapshot.at("max")));
  const std::string counts = fmt::format(
      "{} ok, {} failed, {} dropped{}", grouped(snapshot.at("ok")), grouped(snapshot.at("failed")),
      grouped(snapshot.at("dropped")),
      snapshot.contains("cause") ? " (" + heddle::printable(snapshot.value("cause", "")) + ")"
                                 : "");
  if (!redraws_) {
    if (second % kSecondsBetweenLines == 0) {
      terminal_.notice(fmt::format("{}; {}; {}; {}", progress, rate, latency, counts));
    }
    return;
  }
  const double p99 = snapshot.at("p99").is_null() ? 0 : snapshot.at("p99").get<double>();
  std::ignore = heddle::writeAll(
      STDERR_FILENO,
      fmt::format("{}{}progress  {}  {}\nrate      {}  {}\nlatency   {}  {}\nrequests  {}\n{}",
                  std::exchange(shown_, true) ? kEraseFourLines : "", kStopWrapping,
                  progressBar(percent), progress, sparkline(rates_, snapshot.at("rate")), rate,
                  sparkline(latencies_, p99), latency, counts, kWrapAgain));
}

void LiveView::clear() {
  if (std::exchange(shown_, false)) {
    std::ignore = heddle::writeAll(STDERR_FILENO, kEraseFourLines);
  }
}

}  // namespace demandspike
