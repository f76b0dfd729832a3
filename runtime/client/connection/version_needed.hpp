#pragma once

#include <cstdint>

#include "actors/model/message.hpp"
#include "runtime/client/submission.hpp"

// The oldest manager that understands all of a request, or of a submission. Zero: any.
namespace heddle {

uint16_t managerVersionFor(Received request);
uint16_t managerVersionFor(const Submission& submission);

}  // namespace heddle
