#pragma once

#include "apps/demandspike/http/pool.hpp"

namespace demandspike {

// Sends one share of a run's requests, on one thread, and measures them.
class Generator {
public:
  // `endpoints` are those of the plan's origins.
  Generator(const Plan& plan, const std::vector<Endpoint>& endpoints, Clock clock, Share share,
            Pacer pacer);

  // Returns sooner if it is done.
  void runUntil(Time moment);

  // Sends no more, and gives the requests under way a moment to end.
  void stop();

  [[nodiscard]] bool done() const { return done(shared_.clock.now()); }

  // Nothing more will be measured for any second before this one.
  [[nodiscard]] int64_t settledBefore() const;

  Meter takeMeasurements() { return std::exchange(shared_.meter, {}); }

private:
  void admit(Time now);
  [[nodiscard]] size_t outstanding() const;
  [[nodiscard]] bool done(Time now) const { return pacer_.exhausted(now) && outstanding() == 0; }

  Pool::Shared shared_;
  std::deque<Pool> pools_;
  std::vector<Pool*> poolOfTarget_;
  Pacer pacer_;
  uint64_t turn_;
};

}  // namespace demandspike
