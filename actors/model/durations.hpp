#pragma once

#include <vector>

#include "schema/overview.capnp.h"

namespace heddle {

// How long things took, counted in wire::BUCKET_MS.
class Durations {
public:
  void add(uint64_t ms) {
    unsigned bucket = 0;
    while (bucket < bounds_.size() && ms > bounds_[bucket]) {
      ++bucket;
    }
    ++counts_[bucket];
    sumMs_ += ms;
  }

  void write(wire::Durations::Builder out) const {
    out.setCounts(kj::arrayPtr(counts_.data(), counts_.size()));
    out.setSumMs(sumMs_);
  }

private:
  capnp::List<uint32_t>::Reader bounds_ = wire::BUCKET_MS.get();
  std::vector<uint64_t> counts_ = std::vector<uint64_t>(bounds_.size() + 1);
  uint64_t sumMs_ = 0;
};

}  // namespace heddle
