#pragma once

#include <chrono>
#include <set>

#include "actors/model/owned.hpp"
#include "runtime/net/trusted_wall_clock.hpp"
#include "schema/store.capnp.h"

namespace heddle {

// The name in every manager's certificate. Trust comes from the cluster's own CA, not from DNS.
constexpr const char* kManagerHostName = "manager.heddle.internal";

// A new cluster's signing key, and its CA's name and key.
Owned<wire::Keys> createKeys();

// The cluster's CA. Only its key is stored: certificates are made afresh, so none runs out.
class Authority {
public:
  struct Server {
    std::string key;  // Both are PEM.
    std::string certificate;
  };

  explicit Authority(Owned<wire::Keys> keys) : keys_(std::move(keys)) {}

  // As DER. All of them have one name and key, so a peer that trusts one trusts what any signed.
  [[nodiscard]] std::string certificate() const;
  [[nodiscard]] Server issueServer(std::chrono::milliseconds lifetime,
                                   const std::set<std::string>& hosts) const;

private:
  Owned<wire::Keys> keys_;
  mutable TrustedWallClock clock_;
};

std::string pemOfCertificate(std::string_view der);

std::string randomHex(size_t digits);

}  // namespace heddle
