#pragma once

#include <map>
#include <random>

#include "runtime/host/host.hpp"

namespace heddle::sim {

using Duration = std::chrono::milliseconds;

// Virtual time and all the chance in a simulation. One seed always gives one run.
class Timeline {
public:
  explicit Timeline(uint64_t seed) : random_(seed) {}

  void after(Duration delay, std::function<void()> event);

  // Runs one actor's step, chosen at random, or else moves time on to the next event. False, with
  // the time at `limit`, if there is nothing to do before then.
  bool step(Duration limit);

  [[nodiscard]] Duration now() const { return now_; }
  Host& host() { return host_; }

  // From `least` to `most`, both included. The standard distributions differ between libraries.
  int64_t between(int64_t least, int64_t most) {
    return least + static_cast<int64_t>(random_() % static_cast<uint64_t>(most - least + 1));
  }
  bool oneIn(int64_t odds) { return between(1, odds) == 1; }

  // Receives every line of the trace, if set.
  std::function<void(const std::string&)> tracer;
  void trace(std::string_view who, std::string_view what) const;

private:
  Host host_{0};
  std::mt19937_64 random_;
  Duration now_{0};
  std::multimap<Duration, std::function<void()>> events_;
};

}  // namespace heddle::sim
