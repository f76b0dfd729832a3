#include "apps/demandspike/plan.hpp"

#include <cmath>
#include <sstream>

#include <absl/strings/numbers.h>
#include <kj/compat/url.h>

#include "runtime/client/sdk.hpp"

namespace demandspike {

using heddle::Error;

uint64_t Plan::requests() const {
  return std::max<uint64_t>(1,
                            std::llround(rate * std::chrono::duration<double>(duration).count()));
}

uint64_t Plan::requestsOf(uint32_t worker) const {
  return (requests() + workers - 1 - worker) / workers;
}

std::vector<std::string> Plan::argumentsFor(const std::string& role) const {
  std::vector<std::string> arguments{heddle::ownProgram(),
                                     role,
                                     "--target",
                                     target,
                                     "--rate",
                                     fmt::format("{}", rate),
                                     "--duration",
                                     fmt::format("{}ms", duration.count())};
  if (workers > 0) {
    arguments.insert(arguments.end(), {"--workers", std::to_string(workers)});
  }
  return arguments;
}

std::string parseTarget(const std::string& text) {
  const kj::Url url = kj::Url::tryParse(text.c_str()).orDefault(kj::Url());
  const std::string host = url.host.cStr();
  const size_t colon = host.find(':', host.starts_with('[') ? host.find(']') : 0);
  uint32_t port = 80;
  const bool portIsValid =
      colon == std::string::npos ||
      (absl::SimpleAtoi(host.substr(colon + 1), &port) && port > 0 && port <= UINT16_MAX);
  if (url.scheme != "http" || host.empty() || colon == 0 || !portIsValid ||
      url.userInfo != nullptr) {
    throw Error("'{}' is not a plain http:// URL; write it like http://127.0.0.1:8080/path", text);
  }
  return text;
}

double parseRate(const std::string& text) {
  constexpr double kMostPerSecond = 1e7;
  double rate = 0;
  if (!absl::SimpleAtod(text, &rate) || std::isnan(rate) || rate <= 0 || rate > kMostPerSecond) {
    throw Error("'{}' is not a rate; give requests a second, above 0 and up to {:.0f}", text,
                kMostPerSecond);
  }
  return rate;
}

Tally Tally::decode(std::string_view text) {
  Tally tally;
  std::istringstream(std::string(text)) >> tally.sent >> tally.ok >> tally.failed >> tally.dropped;
  return tally;
}

std::string Tally::encode() const {
  return fmt::format("{} {} {} {}", sent, ok, failed, dropped);
}

Tally& Tally::operator+=(const Tally& other) {
  sent += other.sent;
  ok += other.ok;
  failed += other.failed;
  dropped += other.dropped;
  return *this;
}

}  // namespace demandspike
