#pragma once

#include "actors/codec/credential_issuer.hpp"
#include "runtime/net/event_loop.hpp"

namespace heddle {

// For a standby: holds a connection to the leader of that term. Kept, with the address, once an
// address at which that term has answered refuses connections, as when its process has ended.
// Silence proves nothing here, and is left to the lease.
kj::Promise<std::string> untilLeaderIsGone(EventLoop& loop, const CredentialIssuer& issuer,
                                           uint32_t term);

}  // namespace heddle
