#pragma once

#include <string>
#include <string_view>

#include "actors/codec/signing.hpp"

namespace heddle {

// Signs the credentials with which peers reach a cluster's managers.
struct CredentialIssuer {
  std::string signingKey{};
  std::string address{};    // Where nodes and containers reach the managers.
  std::string authority{};  // The CA certificate that they check them against.

  [[nodiscard]] std::string nodeKey(std::string_view node) const {
    return deriveNodeKey(signingKey, node);
  }

  void write(wire::Identity::Reader holder, wire::Credential::Builder out) const {
    out.setAddress(address);
    out.setAuthority(asData(authority));
    signToken(signingKey, holder, out.initToken());
    if (holder.getRole() == wire::Role::NODE) {
      out.setNodeKey(asData(nodeKey(view(holder.getName()))));
    }
  }
};

}  // namespace heddle
