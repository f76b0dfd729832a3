#include "actors/manager/handlers/client/client_handler.hpp"

#include "actors/manager/handlers/client/node_commands.hpp"
#include "actors/manager/inbox.hpp"
#include "actors/model/error.hpp"
#include "actors/model/store_keys.hpp"

namespace heddle::manager {
namespace {

bool serveJoiner(const Request& request) {
  switch (kindIn<FromJoiner>(request.message)) {
    case FromJoiner::HEARTBEAT: return false;
    case FromJoiner::JOIN_NODE:
      request.cluster.requireWritable();
      answerEnrolment(request, str(request.message.getJoinNode().getName()), [&] {
        return request.cluster.credentials().join(request.who, request.message.getJoinNode());
      });
      return true;
  }
  throw Error("a join token can only enrol a node");
}

bool serveUser(const Request& request) {
  const Received message = request.message;
  if (request.who.getUse() == wire::Identity::Use::LINK && !message.isIssueToken()) {
    throw Error(ErrorCode::kForbidden,
                "a login link is good only for logging in; open it in a browser");
  }
  if (takes<UserQuery>(message)) {
    serveQuery(request);
  } else if (takes<CredentialRequest>(message)) {
    serveCredentialRequest(request);
  } else if (takes<UserCommand>(message)) {
    request.requireFullAccess();
    serveCommand(request);
  } else if (takes<SteeringCommand>(message)) {
    request.requireFullAccess();
    serveSteeringCommand(request);
  } else if (takes<AdminCommand>(message)) {
    request.requireAdmin();
    request.cluster.requireWritable();
    serveAdminCommand(request);
  } else {
    if (!message.isHeartbeat()) {
      request.requireFullAccess();  // To act as a master.
    }
    return false;
  }
  return true;
}

// Has the rest of this process delete what was uploaded for a submission.
void dropUploads(Outbox& outbox, Who who, wire::Submit::Reader refused) {
  if (const auto key = view(refused.getKey()); keys::isSubmitKey(key)) {
    for (const std::string& input : keys::inputsOf(refused.getSpec(), view(who.getName()), key)) {
      outbox.send(Address::kProcesses, [&](Draft out) { out.initUpload().setKey(input); });
    }
  }
}

}  // namespace

bool ClientHandler::receive(Address from, Who who, Received message) {
  const Request request{cluster_, lifecycles_, replies_, {from, message.getCall()}, who, message};
  try {
    return who.getRole() == wire::Role::JOINER ? serveJoiner(request) : serveUser(request);
  } catch (const Error& error) {
    request.audit("refuse", kindOf(message), error.what());
    if (message.isSubmit()) {
      dropUploads(cluster_.outbox(), who, message.getSubmit());
    }
    cluster_.outbox().send(from, refusal(message.getCall(), error));
    return true;
  }
}

}  // namespace heddle::manager
