#pragma once

#include "actors/model/resources.hpp"

namespace heddle::manager {

// What an application's containers add up to, kept so that no report need visit them.
class Footprint {
public:
  void add(wire::ContainerReport::Reader live, int64_t times);
  void addEnded(wire::ContainerReport::Reader ended);

  void loadEnded(wire::Consumption::Reader stored);
  void writeEnded(wire::Consumption::Builder out) const;
  void write(wire::AppReport::Builder out, uint64_t now) const;

private:
  struct Amounts {
    double cores = 0;
    double mib = 0;

    void add(wire::Resources::Reader size, double times);
  };

  Resources used_;
  Amounts ended_;  // Each size times the seconds that it ran.
  Amounts started_;
  Amounts starts_;  // Each of those times the second, since `origin_`, at which it started.
  uint64_t origin_ = 0;
};

}  // namespace heddle::manager
