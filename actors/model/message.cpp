#include "actors/model/message.hpp"

#include <algorithm>
#include <array>

#include "actors/model/text.hpp"

namespace heddle {
namespace {

struct RefusalCode {
  ErrorCode code;
  wire::Message::Refusal refusal;
};

// The codes that a peer is told.
constexpr auto kRefusals = std::to_array<RefusalCode>({
    {ErrorCode::kNotFound, wire::Message::Refusal::NOT_FOUND},
    {ErrorCode::kForbidden, wire::Message::Refusal::FORBIDDEN},
    {ErrorCode::kRevoked, wire::Message::Refusal::REVOKED},
    {ErrorCode::kOverShare, wire::Message::Refusal::OVER_SHARE},
});

}  // namespace

Owned<wire::Identity> identity(wire::Role role, const std::string& name) {
  return Owned<wire::Identity>::build([&](auto out) {
    out.setRole(role);
    out.setName(name);
  });
}

Message openedBy(wire::Identity::Reader peer) {
  return Message::build([&](Draft out) { out.setOpened(peer); });
}

Message closedBecause(const std::string& reason) {
  return Message::build([&](Draft out) { out.setClosed(reason); });
}

Owned<wire::AuditEvent> auditEvent(wire::Identity::Reader who, const char* event,
                                   const std::string& subject, const std::string& detail) {
  return Owned<wire::AuditEvent>::build([&](auto out) {
    out.setWho(who);
    out.setEvent(event);
    out.setSubject(clipped(subject));
    out.setDetail(clipped(detail));
  });
}

std::string kindOf(Received message) {
  const auto kinds = capnp::Schema::from<wire::Message>().getUnionFields();
  return message.which() < kinds.size() ? str(kinds[message.which()].getProto().getName())
                                        : "unknown";
}

Message refusal(uint32_t call, const std::string& reason) {
  return Message::build([&](Draft out) {
    out.setCall(call);
    out.setRefused(reason);
  });
}

Message refusal(uint32_t call, const Error& error) {
  const auto* known = std::ranges::find(kRefusals, error.code(), &RefusalCode::code);
  return refusal(call, clipped(error.what())).with([&](Draft out) {
    out.setRefusal(known == kRefusals.end() ? wire::Message::Refusal::INVALID : known->refusal);
  });
}

Error errorIn(Received refused) {
  const auto* known = std::ranges::find(kRefusals, refused.getRefusal(), &RefusalCode::refusal);
  return {known == kRefusals.end() ? ErrorCode::kOther : known->code, "{}",
          view(refused.getRefused())};
}

Message nodeAway() {
  return Message::build([](Draft out) { out.initLogChunk().setNodeAway(); });
}

bool isHostOnly(Received message) {
  if (message.isBatch()) {
    for (const auto inner : message.getBatch().getMessages()) {
      if (inner.isBatch() || isHostOnly(inner)) {
        return true;
      }
    }
  }
  return message.isOpened() || message.isClosed() || message.isHangUp() || message.isTick();
}

}  // namespace heddle
