#pragma once

#include "runtime/client/submission.hpp"
#include "schema/model.capnp.h"

namespace heddle {

// A submission as the manager takes it, but for its files and lines, which are uploaded first.
void writeAppSpec(const Submission& submission, wire::AppSpec::Builder out);

}  // namespace heddle
