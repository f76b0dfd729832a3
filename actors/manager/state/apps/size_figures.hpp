#pragma once

#include <cstdint>

#include "actors/model/resources.hpp"
#include "schema/model.capnp.h"

namespace heddle::manager {

// What an application asks for each task, or for its managed master, and what their runs used. The
// fields are those of wire::Sizing.
class SizeFigures {
public:
  SizeFigures() = default;
  explicit SizeFigures(wire::Sizing::Reader stored);

  void setAsked(wire::AppSpec::Reader spec);
  void addRun(wire::ContainerReport::Reader ended);
  // Writes nothing if nothing is asked.
  void write(wire::AppReport::Builder report) const;

private:
  Resources asked_;
  int64_t maxMemoryMib_ = 0;
  uint64_t runs_ = 0;
  uint64_t peakBytes_ = 0;
  double cpuSeconds_ = 0;
  double runSeconds_ = 0;
  uint64_t wholeRuns_ = 0;
  int64_t busiestMilliCores_ = 0;
  uint64_t memoryKills_ = 0;
  int64_t killedAtMib_ = 0;
  int64_t wholeAtMib_ = 0;
};

}  // namespace heddle::manager
