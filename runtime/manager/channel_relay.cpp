#include "runtime/manager/channel_relay.hpp"

#include <algorithm>

#include <unistd.h>

#include <absl/strings/ascii.h>
#include <nlohmann/json.hpp>

#include "actors/model/channel_limits.hpp"
#include "actors/model/channel_steps.hpp"
#include "actors/model/ids.hpp"
#include "runtime/os/accounts.hpp"

namespace heddle {
namespace {

// Of one user's steps, each of which counts for at least kLeastStepBytes. It is well under what a
// node's connection may have waiting.
constexpr size_t kMostUnansweredBytes = 32 * limits::kMib;
constexpr size_t kLeastStepBytes = 8 * limits::kKib;
// So that commands cannot crowd the rest out of the audit log, and none is recorded in part.
constexpr size_t kMostAuditedBytes = 16 * limits::kKib;

void checkStep(wire::Identity::Reader who, const Message& request) {
  const auto step = request->getChannelStep();
  if (const auto owner = step.getContainer().getUser();
      who.getViewsPage() || (who.getName() != owner && !who.getAdmin())) {
    throw Error(ErrorCode::kForbidden, "{} belongs to {}; only they or an admin may enter it",
                ContainerId::of(step).text(), view(owner));
  }
  if (const auto name = view(step.getChannel());
      name.size() != limits::kChannelNameBytes ||
      !std::ranges::all_of(name, [](unsigned char each) { return absl::ascii_isxdigit(each); })) {
    throw Error("a channel's name must be {} hex digits", limits::kChannelNameBytes);
  }
  if (request.bytes().size() > limits::kChannelStepBytes) {
    throw Error("{} may have at most {} KiB", step.isExec() ? "a command" : "a part of the input",
                limits::kChannelPartBytes / limits::kKib);
  }
}

// Values of variables may be secrets, and what is typed is never recorded.
std::string describeEntry(wire::ChannelStep::Reader step) {
  const auto owner = view(step.getContainer().getUser());
  if (step.isAttach()) {
    return fmt::format("as {}: attach", owner);
  }
  if (step.isConnect()) {
    return fmt::format("as {}: connect to port {}", owner, step.getConnect());
  }
  std::string text = fmt::format("as {}: exec ", owner);
  text += nlohmann::json(strings(step.getExec().getArguments()))
              .dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
  for (const auto variable : step.getExec().getEnvironment()) {
    text += fmt::format(" +{}", view(variable).substr(0, view(variable).find('=')));
  }
  if (text.size() > kMostAuditedBytes) {
    throw Error("a command in another user's container may have at most {} KiB, to be audited",
                kMostAuditedBytes / limits::kKib);
  }
  return text;
}

}  // namespace

ChannelRelay::ChannelRelay(BulkConnections& nodes, RemoteAudit& audit)
    : nodes_(nodes), audit_(audit), ownAccount_(accountOf(geteuid()).name) {}

// Root and the manager's own account can act for anybody.
bool ChannelRelay::couldBeOwner(wire::Identity::Reader who, std::string_view owner) const {
  const auto name = view(who.getName());
  return !who.getRemote() && (name == owner || name == "root" || name == ownAccount_);
}

kj::Promise<Message> ChannelRelay::pass(wire::Identity::Reader who, const Message& request) {
  checkStep(who, request);
  const auto step = request->getChannelStep();
  const auto owner = view(step.getContainer().getUser());
  const std::string caller = str(who.getName());
  const size_t cost = std::max(kLeastStepBytes, request.bytes().size());
  size_t& unanswered = unansweredBytes_[caller];
  if (unanswered + cost > kMostUnansweredBytes) {
    throw Error(ErrorCode::kOverShare,
                "too many of your terminals, commands and connections are waiting; close some");
  }
  auto ask = [this, node = str(step.getContainer().getNode()), named = request.with([&](Draft out) {
    out.getChannelStep().setCaller(caller);
    out.getChannelStep().setCallerIsLocal(couldBeOwner(who, owner));
  })] { return nodes_.ask(node, named); };
  auto answer =
      opensChannel(step) && caller != owner
          ? audit_
                .record(auditEvent(who, "enter", ContainerId::of(step).text(), describeEntry(step)))
                .then(std::move(ask))
          : ask();
  unanswered += cost;
  return answer
      .then(
          [this, who](const Message& reply) -> kj::Promise<Message> {
            if (reply->isRefused() && errorIn(*reply).code() == ErrorCode::kForbidden) {
              return audit_.recordRefusal(who, "channelStep", str(reply->getRefused()))
                  .then([reply] { return reply; });
            }
            return reply;
          },
          [](kj::Exception&&) -> kj::Promise<Message> { return nodeAway(); })
      .attach(kj::defer([&unanswered, cost] { unanswered -= cost; }));
}

}  // namespace heddle
