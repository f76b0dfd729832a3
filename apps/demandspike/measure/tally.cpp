#include "apps/demandspike/measure/tally.hpp"

#include <numeric>

namespace demandspike {

void Tally::count(Outcome outcome, std::string_view cause) {
  if (++(*this)[outcome] == 1 && !cause.empty()) {
    causes.emplace(outcome, cause);
  }
}

uint64_t Tally::sum(Outcome first, Outcome last) const {
  return std::accumulate(outcomes.begin() + static_cast<size_t>(first),
                         outcomes.begin() + static_cast<size_t>(last) + 1, uint64_t{0});
}

Tally& Tally::operator+=(const Tally& other) {
  std::ranges::transform(outcomes, other.outcomes, outcomes.begin(), std::plus());
  causes.insert(other.causes.begin(), other.causes.end());
  latency += other.latency;
  grant += other.grant;
  bytesOut += other.bytesOut;
  bytesIn += other.bytesIn;
  resent += other.resent;
  late += other.late;
  held += other.held;
  worstLag = std::max(worstLag, other.worstLag);
  begun += other.begun;
  answered += other.answered;
  connections += other.connections;
  lastAnswer = std::max(lastAnswer, other.lastAnswer);
  return *this;
}

}  // namespace demandspike
