// The half of Attempt that answers the master.
#include "runtime/hadoop/gateway/attempt.hpp"
#include "runtime/hadoop/rpc/exceptions.hpp"

namespace heddle::hadoop {
namespace {

int32_t following(int32_t responseId) {
  return responseId == INT32_MAX ? 0 : responseId + 1;
}

pb::Token tokenFor(const pb::NodeId& node, const char* kind, const std::string& identifier,
                   std::string_view password) {
  pb::Token token;
  token.set_identifier(identifier);
  token.set_password(std::string(password));
  token.set_kind(kind);
  token.set_service(addressOf(node));
  return token;
}

}  // namespace

void Attempt::requireAlive() const {
  if (whyOver_) {
    throw javaError(kAttemptNotFound, fmt::format("attempt {} of {} is over: {}", master_.attempt,
                                                  master_.app.text(), *whyOver_));
  }
}

void Attempt::setLink(const std::string& link) {
  if (!link.empty() && link.size() <= limits::kLinkBytes) {
    const std::string url = link.find("://") == std::string::npos ? "http://" + link : link;
    contact_ = contact_.with([&](auto out) { out.setLink(url); });
  }
  tell([&](Draft out) { out.setContact(*contact_); });
}

void Attempt::beginRegistration(const pb::Registration& request) {
  if (!lastResponse_.empty()) {
    throw javaError(kBadMasterCall, "the master is already registered");
  }
  silentTicks_ = 0;
  contact_ = Owned<wire::Contact>::build([&](auto out) {
    out.setHost(request.host().substr(0, limits::kLinkBytes));
    out.setPort(std::clamp<int32_t>(request.port(), 0, UINT16_MAX));
  });
  setLink(request.link());
}

std::string Attempt::completeRegistration() {
  if (dismissed_) {
    requireAlive();
  }
  pb::Registered out;
  *out.mutable_largest() = toYarn(largestOf(nodes_));
  out.add_scheduled_resources(0);  // Memory,
  out.add_scheduled_resources(1);  // and cores.
  known_.merge(inherited_);
  for (const auto& [id, container] : known_) {
    if (id.attempt != master_.attempt) {
      *out.add_inherited() = handOver(*container, *out.mutable_node_tokens());
    }
  }
  saveNotes();
  return out.SerializeAsString();
}

bool Attempt::isRepeat(int32_t responseId) const {
  return !lastResponse_.empty() && following(responseId) == responseId_;
}

void Attempt::beginAllocate(const pb::Allocate& request) {
  silentTicks_ = 0;
  asked_ = false;
  if (isRepeat(request.response_id())) {
    return;
  }
  requireAlive();
  if (request.response_id() != responseId_) {
    throw javaError(kBadMasterCall, fmt::format("the response id should be {}, not {}", responseId_,
                                                request.response_id()));
  }
  if (!request.resizes().empty() || !request.constrained_asks().empty()) {
    throw javaError(kBadAsk, "Heddle neither resizes containers nor takes scheduling requests");
  }
  if (blacklist_.size() + request.blacklist().additions_size() > limits::kPlacesNamed) {
    throw javaError(kBadAsk,
                    fmt::format("a blacklist has at most {} entries", limits::kPlacesNamed));
  }
  for (const std::string& location : request.blacklist().additions()) {
    avoidChanged_ |= blacklist_.insert(location.substr(0, limits::kLinkBytes)).second;
  }
  for (const std::string& location : request.blacklist().removals()) {
    avoidChanged_ |= blacklist_.erase(location) > 0;
  }
  for (const pb::ContainerId& container : request.releases()) {
    if (const ContainerId id = fromYarn(container); known_.contains(id)) {
      released_.insert(id);
      release(id);
    }
  }
  for (const pb::ResourceRequest& ask : request.asks()) {
    asks_.set(ask);
    asked_ |= ask.count() > 0;
  }
  for (const auto& [id, grant] : granted_) {
    asks_.takeFromChanged(grant->getContainer(), nodeOf(grant->getContainer()));
  }
  if (std::exchange(progress_, request.progress()) != request.progress()) {
    tell([&](Draft out) { out.setProgress(progress_); });
  }
  if (request.has_link()) {
    setLink(request.link());
  }
}

std::string Attempt::completeAllocate(int32_t responseId) {
  if (isRepeat(responseId)) {
    return lastResponse_;
  }
  if (const auto reason = std::exchange(refusal_, {})) {
    throw javaError(kBadAsk, *reason);
  }
  pb::Allocated out;
  for (const auto& [id, grant] : std::exchange(granted_, {})) {
    pb::Container& container = *out.add_granted();
    container = handOver(grant->getContainer(), *out.mutable_node_tokens());
    *container.mutable_token() =
        tokenFor(container.node(), "ContainerToken", id.text(), view(grant->getToken()));
    known_.emplace(id, Container(grant->getContainer()));
  }
  for (const auto& [id, container] : std::exchange(inherited_, {})) {
    *out.add_inherited() = handOver(*container, *out.mutable_node_tokens());
    known_.emplace(id, container);
  }
  describeNews(out);
  if (out.granted_size() + out.inherited_size() + out.ended_size() > 0 && !dismissed_) {
    saveNotes();
  }
  out.set_response_id(responseId_ = following(responseId_));
  return lastResponse_ = out.SerializeAsString();
}

void Attempt::describeNews(pb::Allocated& out) {
  for (const Report& report : std::exchange(ended_, {})) {
    pb::ContainerStatus& status = *out.add_ended() = statusOf(*report);
    known_.erase(ContainerId::of(*report));
    // YARN tells one that was given back from one that was stopped through its node.
    if (released_.erase(ContainerId::of(*report)) > 0 &&
        report->getExit().getReason() == wire::ExitReason::RELEASED) {
      status.set_exit_status(Exit{wire::ExitReason::REVOKED}.yarnStatus());
    }
  }
  for (const ContainerId& id : warned_) {
    out.mutable_preemption()->mutable_contract()->add_containers()->add_item(
        toYarn(id).SerializeAsString());
  }
  for (const std::string& name : std::exchange(changedNodes_, {})) {
    pb::NodeReport& node = *out.add_changed_nodes() = toYarn(*nodes_.at(name));
    node.set_update(node.state() == pb::NodeReport::RUNNING           ? pb::NodeReport::USABLE
                    : node.state() == pb::NodeReport::DECOMMISSIONING ? pb::NodeReport::DRAINING
                                                                      : pb::NodeReport::UNUSABLE);
  }
  *out.mutable_headroom() = toYarn(headroom_);
  out.set_nodes(static_cast<int32_t>(std::ranges::count_if(nodes_, [](const auto& entry) {
    const wire::NodeState state = entry.second->getState();
    return state == wire::NodeState::RUNNING || state == wire::NodeState::SUSPECT;
  })));
}

pb::Container Attempt::handOver(wire::Container::Reader container, NodeTokens& tokens) {
  const std::string node = str(container.getNode());
  pb::Container out;
  *out.mutable_id() = toYarn(ContainerId::of(container));
  *out.mutable_node() = nodeIdOf(node, nodes_);
  out.set_http_address(out.node().host() + ":0");
  *out.mutable_size() = toYarn(Resources::from(container.getSize()));
  out.mutable_priority()->set_value(container.getPriority());
  out.set_request_id(static_cast<int64_t>(container.getRequestId()));
  if (nodes_.contains(node) && introduced_.insert(node + " " + addressOf(out.node())).second) {
    pb::NodeToken& token = *tokens.Add();
    *token.mutable_node() = out.node();
    *token.mutable_token() = tokenFor(out.node(), "NMToken", master_.text() + " " + node,
                                      view(nodes_.at(node)->getPass()));
  }
  return out;
}

void Attempt::beginFinish(const pb::Finish& request) {
  silentTicks_ = 0;
  setLink(request.link());
  // A master that gives no verdict has not failed.
  const bool failed = request.status() == pb::FAILED || request.status() == pb::KILLED;
  finish(!failed, failed ? 1 : 0, request.diagnostics());
}

}  // namespace heddle::hadoop
