#include "actors/manager/handlers/client/calendar_requests.hpp"
#include "actors/manager/handlers/client/node_commands.hpp"
#include "actors/manager/handlers/client/request.hpp"
#include "actors/manager/inbox.hpp"
#include "actors/model/error.hpp"
#include "actors/model/text.hpp"

namespace heddle::manager {
namespace {

void reload(const Request& request, wire::Config::Reader config) {
  Cluster& cluster = request.cluster;
  if (needsRestart(config, *cluster.settings().config)) {
    throw Error(
        "nothing was changed: store, [etcd], [http], [hadoop], [node], manager.listen, "
        "manager.advertise and manager.network_threads are read only at a start; restart the "
        "daemons with this file");
  }
  Policy policy(config.getPolicy());
  policy.requireSound();
  const auto isLeaf = [](const Policy& in, const std::string& queue) {
    return in.isConfigured(queue) && !in.queue(queue)->getIsParent();
  };
  for (const auto& [path, count] : cluster.apps().unfinishedCounts().byQueue()) {
    if (isLeaf(cluster.policy(), path) && !isLeaf(policy, path)) {
      throw Error(
          "nothing was changed: queue '{}' has {}, so it must stay a leaf; move them, or set its "
          "state to \"stopped\" and let it drain",
          path, counted(count, "unfinished application"));
    }
  }
  cluster.configuration().reload(config, std::move(policy));
  request.lifecycles.apps.tellAllTerms();
  request.lifecycles.resizes.refuseImpossible();
  cluster.outbox().log(Level::kInfo, "the configuration was reloaded");
  request.audit("reload", "");
  request.replies.answerDone(request.caller);
}

void releaseApp(const Request& request, wire::AppId::Reader id) {
  const App& app = request.anyApp(id);
  request.lifecycles.apps.release(app);
  request.audit("release", app.id.text());
  request.answer(app);
}

void drainNode(const Request& request, wire::DrainNode::Reader wanted) {
  const std::string name = str(wanted.getNode());
  const std::string reason = str(wanted.getReason());
  const Node& node = request.cluster.nodes().lookUp(name);
  const bool keptEarlier = request.lifecycles.nodes.drain(
      node, wanted.getDeadlineMs(),
      reason.empty() && node.drain
          ? ""
          : fmt::format("drain by {}{}{}", request.user(), reason.empty() ? "" : ": ", reason));
  request.audit("drain", name, reason);
  if (wanted.getWait() && node.isDraining()) {
    request.replies.answerOnceDrained(request.caller, name);
  } else {
    request.answer([&](Draft out) {
      node.writeWithAbilities(out.initNode());
      out.getNode().setDeadlineKept(keptEarlier);
    });
  }
}

void resumeNode(const Request& request, const std::string& name) {
  const Node& node = request.cluster.nodes().lookUp(name);
  request.lifecycles.calendar.reopen(node);
  request.lifecycles.nodes.reopen(node);
  request.audit("resume", name);
  request.answer(node);
}

void answerListings(const Request& request, const std::vector<Listing>& listings) {
  request.answer([&](Draft out) { copyInto(out.initCredentials(listings.size()), listings); });
}

void revokeCredentials(const Request& request, wire::Revoke::Reader wanted) {
  Credentials& credentials = request.cluster.credentials();
  if (!credentials.mayEndOwn(request.who, wanted)) {
    request.requireAdmin();
  }
  request.cluster.requireWritable();
  const auto revoked = credentials.revoke(request.who, wanted);
  for (const Listing& listing : revoked) {
    if (listing->getHolder().getRole() == wire::Role::NODE) {
      request.lifecycles.nodes.retire(view(listing->getHolder().getName()),
                                      fmt::format("{} revoked its credential", request.user()));
    }
  }
  answerListings(request, revoked);
}

}  // namespace

void serveAdminCommand(const Request& request) {
  const Received message = request.message;
  Credentials& credentials = request.cluster.credentials();
  switch (kindIn<AdminCommand>(message)) {
    case AdminCommand::RELOAD: reload(request, message.getReload()); break;
    case AdminCommand::RELEASE_APP: releaseApp(request, message.getReleaseApp()); break;
    case AdminCommand::DRAIN_NODE: drainNode(request, message.getDrainNode()); break;
    case AdminCommand::RESUME_NODE: resumeNode(request, str(message.getResumeNode())); break;
    case AdminCommand::RETIRE_NODE:
      request.lifecycles.nodes.retire(view(message.getRetireNode()),
                                      fmt::format("{} stopped it", request.user()));
      request.replies.answerDone(request.caller);
      break;
    case AdminCommand::RECORD_LAST_ENDS:
      recordLastEnds(request, message.getRecordLastEnds());
      break;
    case AdminCommand::BOOK_ENTRY: bookEntry(request, message.getBookEntry()); break;
    case AdminCommand::CANCEL_ENTRY: cancelEntry(request, message.getCancelEntry()); break;
    case AdminCommand::REMOVE_NODE: removeNode(request, message.getRemoveNode()); break;
    case AdminCommand::ENROL_NODE:
      Credentials::requirePlain(request.who);
      answerEnrolment(request, str(message.getEnrolNode()),
                      [&] { return credentials.enrol(request.who, str(message.getEnrolNode())); });
      break;
    case AdminCommand::ISSUE_CREDENTIAL:
      Credentials::requirePlain(request.who);
      request.answer(credentials.issue(request.who, message.getIssueCredential()));
      break;
  }
}

void serveCredentialRequest(const Request& request) {
  const Received message = request.message;
  const Who who = request.who;
  if (who.hasRealUser()) {  // A token would outlast the rule that lets it act as this user.
    throw Error(ErrorCode::kForbidden, "a proxy user cannot touch the tokens of {}; act as {}",
                view(who.getName()), view(who.getRealUser()));
  }
  Credentials& credentials = request.cluster.credentials();
  switch (kindIn<CredentialRequest>(message)) {
    case CredentialRequest::ISSUE_TOKEN:
      request.cluster.requireWritable();
      request.answer(credentials.issueToken(who, message.getIssueToken()));
      break;
    case CredentialRequest::LIST_TOKENS:
      request.requireFullAccess();
      answerListings(request, credentials.tokensOf(who, str(message.getListTokens())));
      break;
    case CredentialRequest::REVOKE: revokeCredentials(request, message.getRevoke()); break;
    case CredentialRequest::RENEW_CREDENTIAL:
      request.requireFullAccess();
      if (!who.hasSerial() || who.getUse() != wire::Identity::Use::PLAIN) {
        throw Error("only a credential from 'heddle admin issue' can be renewed");
      }
      request.answer(credentials.renew(who));
      break;
  }
}

}  // namespace heddle::manager
