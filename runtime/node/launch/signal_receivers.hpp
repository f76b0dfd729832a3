#pragma once

#include <vector>

#include <sys/types.h>

namespace heddle {

// Which of a container's processes get a user's signal. One that ends, pauses or continues a
// program goes to all. Any other goes to those with a handler for it, so that it does not kill the
// shell or the pipeline around them, or to all if none has one.
std::vector<pid_t> receiversOf(int number, const std::vector<pid_t>& processes);

}  // namespace heddle
