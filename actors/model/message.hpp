#pragma once

#include <utility>

#include "actors/model/error.hpp"
#include "actors/model/owned.hpp"
#include "schema/message.capnp.h"

namespace heddle {

using Message = Owned<wire::Message>;
using Draft = wire::Message::Builder;
using Received = wire::Message::Reader;

// Where a message goes. An actor cannot tell from it whether the peer is near or far.
enum class Address : uint64_t {
  kNobody = 0,
  kMain,  // The actor that a process's connections lead to: the manager, in the manager's process.
  kScheduler,
  kStore,
  kProcesses,  // The rest of this process: for a keeper, what starts and stops containers.
  kFirstConnection = 16,  // Each new connection has a higher address.
  kFirstChild = uint64_t{1} << 62,
};

inline Address takeNext(Address& counter) {
  return std::exchange(counter, Address{static_cast<uint64_t>(counter) + 1});
}

Owned<wire::Identity> identity(wire::Role role, const std::string& name = {});
Message openedBy(wire::Identity::Reader peer);
Message closedBecause(const std::string& reason);
Owned<wire::AuditEvent> auditEvent(wire::Identity::Reader who, const char* event,
                                   const std::string& subject, const std::string& detail);
// The name of a message's kind, as in the schema.
std::string kindOf(Received message);
Message refusal(uint32_t call, const std::string& reason);
Message refusal(uint32_t call, const Error& error);
// The reverse: the reason and the code of a `refused`.
Error errorIn(Received refused);
// The answer to a question that did not reach its container's node. It may be asked again.
Message nodeAway();

// True for what only an actor's host may tell it. A transport must not let a peer send these.
bool isHostOnly(Received message);

}  // namespace heddle
