#pragma once

#include "actors/core/inbox.hpp"

namespace heddle {

// All that the store's actor takes.
HEDDLE_INBOX(StoreFromManager, STORE_REQUEST, TICK);

// What the manager's actor says to the rest of its process, once that is stored. An `upload` names
// one to delete, because its submission was refused.
HEDDLE_INBOX(ProcessFromManager, RELOAD, AUDIT, CREDENTIAL_ADDED, CREDENTIAL_REMOVED, UPLOAD);

}  // namespace heddle
