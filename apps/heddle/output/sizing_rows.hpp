#pragma once

#include "apps/heddle/output/rows.hpp"

namespace heddle::cli {

// For `heddle status`: what was used of what was asked, and the size to ask for next time. There
// are none until a run has been measured.
Rows sizingRows(wire::AppReport::Reader app);

}  // namespace heddle::cli
