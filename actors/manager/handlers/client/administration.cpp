// The part of ClientHandler that concerns credentials, and what only admins may do.
#include "actors/manager/handlers/client/client_handler.hpp"
#include "actors/model/error.hpp"

namespace heddle::manager {

bool ClientHandler::administer(Caller caller, Who who, Received request) {
  const auto permit = [&] {
    requireAdmin(who);
    requireWritable();
  };
  switch (request.which()) {
    case wire::Message::RELOAD:
      permit();
      reload(caller, request.getReload());
      cluster_.audit(who, "reload", "");
      return true;
    case wire::Message::RELEASE_APP: {
      permit();
      App& app = lookUp(request.getReleaseApp());
      applications_.release(app);
      cluster_.audit(who, "release", app.id.text());
      answer(caller, app);
      return true;
    }
    case wire::Message::DRAIN_NODE:
      permit();
      drain(caller, who, request.getDrainNode());
      return true;
    case wire::Message::RESUME_NODE: {
      permit();
      Node& node = cluster_.lookUpNode(view(request.getResumeNode()));
      nodes_.reopen(node);
      cluster_.audit(who, "resume", str(request.getResumeNode()));
      answer(caller, node);
      return true;
    }
    case wire::Message::RETIRE_NODE:
      permit();
      retire(view(request.getRetireNode()));
      answer(caller, [](Draft out) { out.setDone(); });
      return true;
    case wire::Message::ENROL_NODE:
      permit();
      Credentials::requirePlain(who);
      answer(caller, credentials_.enrol(who, str(request.getEnrolNode())));
      return true;
    case wire::Message::ISSUE_CREDENTIAL:
      permit();
      Credentials::requirePlain(who);
      answer(caller, credentials_.issue(who, request.getIssueCredential()));
      return true;
    default: return false;
  }
}

bool ClientHandler::manageTokens(Caller caller, Who who, Received request) {
  if (request.isIssueToken()) {
    requireWritable();
    answer(caller, credentials_.issueToken(who, request.getIssueToken()));
    return true;
  }
  if (who.getUse() == wire::Identity::Use::LINK) {
    throw Forbidden("a login link is good only for logging in; open it in a browser");
  }
  if (request.isListTokens()) {
    requireFullAccess(who);
    const auto own = credentials_.tokensOf(who, str(request.getListTokens()));
    answer(caller, [&](Draft out) { copyInto(out.initCredentials(own.size()), own); });
    return true;
  }
  if (request.isRevoke()) {
    if (!credentials_.mayEndOwn(who, request.getRevoke())) {
      requireAdmin(who);
    }
    requireWritable();
    revoke(caller, who, request.getRevoke());
  }
  return request.isRevoke();
}

void ClientHandler::drain(Caller caller, Who who, wire::DrainNode::Reader request) {
  Node& node = cluster_.lookUpNode(view(request.getNode()));
  nodes_.drain(node, request.getDeadlineMs(),
               fmt::format("drain by {}{}{}", view(who.getName()),
                           request.getReason().size() > 0 ? ": " : "", view(request.getReason())));
  cluster_.audit(who, "drain", str(request.getNode()), str(request.getReason()));
  if (request.getWait() && node.isDraining()) {
    drainWaiters_.add(str(request.getNode()), caller);
  } else {
    answer(caller, node);
  }
}

void ClientHandler::retire(std::string_view name) {
  if (Node* node = cluster_.findNode(name)) {
    nodes_.retire(*node);
  }
}

void ClientHandler::revoke(Caller caller, Who who, wire::Revoke::Reader request) {
  const auto revoked = credentials_.revoke(who, request);
  for (const Listing& listing : revoked) {
    if (listing->getHolder().getRole() == wire::Role::NODE) {
      retire(view(listing->getHolder().getName()));
    }
  }
  answer(caller, [&](Draft out) { copyInto(out.initCredentials(revoked.size()), revoked); });
}

void ClientHandler::requireAdmin(Who who) {
  requireFullAccess(who);
  if (!who.getAdmin()) {
    throw Forbidden("only an admin may do that, and {} is not one", view(who.getName()));
  }
}

void ClientHandler::requireFullAccess(Who who) {
  if (who.getReadOnly()) {
    throw Forbidden(
        "read-only access changes nothing, and shows no containers or logs; use a token from "
        "'heddle token', or the console from 'heddle ui'");
  }
}

}  // namespace heddle::manager
