#pragma once

#include <capnp/any.h>

#include "actors/codec/credential_issuer.hpp"

namespace heddle::manager {

// Whether two configurations differ in a setting that is read only at a start.
inline bool needsRestart(wire::Config::Reader a, wire::Config::Reader b) {
  const auto differ = [](capnp::AnyStruct::Reader x, capnp::AnyStruct::Reader y) {
    return x.equals(y) != capnp::Equality::EQUAL;
  };
  return a.getListen() != b.getListen() || a.getAdvertise() != b.getAdvertise() ||
         a.getNetworkThreads() != b.getNetworkThreads() || differ(a.getEtcd(), b.getEtcd()) ||
         differ(a.getNode(), b.getNode()) || differ(a.getHttp(), b.getHttp()) ||
         differ(a.getGateway(), b.getGateway());
}

// What counts as many nodes. Only the simulator changes these.
struct Crowds {
  int64_t heartbeatsPerTick = 2500;
  int64_t returnsPerTick = 10;
};

// What a manager is started with.
struct Settings {
  Owned<wire::Config> config;
  uint64_t configTime = 0;  // When the configuration's file was last changed.
  CredentialIssuer issuer{};
  std::string host{};
  std::string listening{};  // This manager's own address.
  std::string httpUrl{};
  Crowds crowds{};
};

}  // namespace heddle::manager
