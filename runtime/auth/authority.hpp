#pragma once

#include "actors/model/owned.hpp"
#include "schema/store.capnp.h"

namespace heddle {

// The name in every manager's certificate. Trust comes from the cluster's own CA, not from DNS.
constexpr const char* kManagerHostName = "manager.heddle.internal";

// A new cluster's signing key, CA and server certificate.
Owned<wire::Keys> createKeys();

std::string randomHex(size_t digits);

}  // namespace heddle
