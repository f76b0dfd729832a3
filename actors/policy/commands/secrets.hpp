#pragma once

#include <string_view>

#include "actors/model/owned.hpp"
#include "schema/model.capnp.h"

namespace heddle {

// A rerun of part of a batch sets this to the size of the whole, for tasks that share work out by
// it.
inline constexpr std::string_view kTaskCountEntry = "HEDDLE_TASK_COUNT=";

// What may be shown and kept of a submission. Its variables are only names, but for that count. Any
// part of a URL can be a secret, so that of a shipped file is empty unless its scheme is "file".
Owned<wire::AppSpec> withoutSecrets(const Owned<wire::AppSpec>& spec);

}  // namespace heddle
