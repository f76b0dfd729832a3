#pragma once

#include "actors/model/resources.hpp"

namespace heddle::manager {

// Sizes, each multiplied by some number: usually the seconds for which its container ran.
struct Consumption {
  double cores = 0;
  double mib = 0;

  void add(wire::Resources::Reader size, double times);
  // Corrects for its earlier sizes, in at most its first `ranMs`, once its present one is added.
  void addEarlierSizes(wire::ContainerReport::Reader report, uint64_t ranMs, double times);
  void addEnded(wire::ContainerReport::Reader ended);
  void write(wire::Consumption::Builder out) const;
};

// What an application's live containers add up to, kept so that no report need visit them.
class Footprint {
public:
  void add(wire::ContainerReport::Reader live) { add(live, 1); }
  void remove(wire::ContainerReport::Reader live) { add(live, -1); }
  // For one that was added before it had started.
  void start(wire::ContainerReport::Reader live) { start(live, 1); }

  [[nodiscard]] const Resources& used() const { return used_; }
  // `ended`, plus what the live containers have consumed until `now`.
  [[nodiscard]] Consumption consumed(const Consumption& ended, uint64_t now) const;

private:
  void add(wire::ContainerReport::Reader live, int64_t times);
  void start(wire::ContainerReport::Reader live, int64_t times);

  Resources used_;
  Consumption started_;  // The sizes of the containers that have been launched.
  Consumption starts_;   // Each of those times the second, since `origin_`, at which it started.
  Consumption resized_;  // What their earlier sizes add to that, which may be negative.
  uint64_t origin_ = 0;
};

}  // namespace heddle::manager
