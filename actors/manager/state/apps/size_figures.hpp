#pragma once

#include <cstdint>

#include "actors/manager/state/apps/sparse.hpp"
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
  struct Runs {
    uint64_t count = 0;
    uint64_t peakBytes = 0;
    double cpuSeconds = 0;
    double seconds = 0;
    uint64_t whole = 0;
    int64_t busiestMilliCores = 0;
    uint64_t memoryKills = 0;
    int64_t killedAtMib = 0;
    int64_t wholeAtMib = 0;
  };

  Resources asked_;
  int64_t maxMemoryMib_ = 0;
  Sparse<Runs> runs_;
};

}  // namespace heddle::manager
