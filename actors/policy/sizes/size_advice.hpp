#pragma once

#include <optional>
#include <string>

#include "actors/model/resources.hpp"
#include "schema/model.capnp.h"

namespace heddle {

// The size to ask for next time, judged by what an application's runs have used.
struct SizeAdvice {
  std::optional<Resources> size{};  // Only cores and memory. Empty if none is known to be safe.
  std::string whyNone{};            // For a person. Empty if there is a size.
};

// For a report that has a `sizing`.
SizeAdvice adviseOnSize(wire::AppReport::Reader app);

// The CPU time of the measured runs, over the time that they ran.
double meanCoresOf(wire::Sizing::Reader sizing);

}  // namespace heddle
