#pragma once

#include "actors/model/owned.hpp"
#include "schema/model.capnp.h"

namespace heddle {

// What may be shown and kept of a submission. Its variables are only names. Any part of a URL can
// be a secret, so that of a shipped file is empty unless its scheme is "file".
Owned<wire::AppSpec> withoutSecrets(const Owned<wire::AppSpec>& spec);

}  // namespace heddle
