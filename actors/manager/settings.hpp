#pragma once

#include <capnp/any.h>

#include "actors/codec/signing.hpp"
#include "actors/model/ids.hpp"

namespace heddle::manager {

// Whether they differ in what is read only at a start.
inline bool needsRestart(wire::Config::Reader a, wire::Config::Reader b) {
  const auto differ = [](capnp::AnyStruct::Reader x, capnp::AnyStruct::Reader y) {
    return x.equals(y) != capnp::Equality::EQUAL;
  };
  return a.getListen() != b.getListen() || a.getAdvertise() != b.getAdvertise() ||
         differ(a.getEtcd(), b.getEtcd()) || differ(a.getNode(), b.getNode()) ||
         differ(a.getHttp(), b.getHttp()) || differ(a.getGateway(), b.getGateway());
}

struct Settings {
  Owned<wire::Config> config;
  uint64_t configTime = 0;  // When its file was last changed.
  std::string signingKey{};
  std::string address{};    // Where nodes and containers reach the managers.
  std::string authority{};  // The CA certificate that they check them against.
  std::string host{};
  std::string listening{};  // This manager's own address.
  std::string httpUrl{};

  [[nodiscard]] std::string passFor(const ContainerId& master, std::string_view node) const {
    return derivePass(deriveNodeKey(signingKey, node), master.text());
  }

  // What lets `who` connect.
  void writeCredential(wire::Identity::Reader who, wire::Credential::Builder out) const {
    out.setAddress(address);
    out.setAuthority(asData(authority));
    signToken(signingKey, who, out.initToken());
    if (who.getRole() == wire::Role::NODE) {
      out.setNodeKey(asData(deriveNodeKey(signingKey, view(who.getName()))));
    }
  }
};

}  // namespace heddle::manager
