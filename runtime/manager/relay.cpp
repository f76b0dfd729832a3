#include "runtime/manager/relay.hpp"

#include "actors/model/error.hpp"
#include "actors/model/ids.hpp"
#include "actors/model/store_keys.hpp"
#include "actors/model/text.hpp"
#include "actors/policy/app_access.hpp"

namespace heddle {
namespace {

constexpr size_t kRequestsPerLink = 64;
// Longer than a client waits for a manager that is away.
constexpr std::chrono::minutes kTrimInterval{15};
// A client that lost its connection, and is alive, is back within this.
constexpr std::chrono::seconds kRedialTime{30};

// `request` is a method and a target, whose query is left out since it may hold secrets.
kj::Promise<void> auditPageRequest(RemoteAudit& audit, wire::Identity::Reader who,
                                   const std::string& app, std::string_view request) {
  return audit.record(auditEvent(who, "page", app, clipped(request.substr(0, request.find('?')))));
}

}  // namespace

struct Relay::Link {
  kj::Own<Connection> connection;
  Owned<wire::Identity> who;
  size_t requests = 0;
  std::optional<ViewerCheck> viewerCheck{};  // From its first request about another's container.
  std::unique_ptr<Uploads::Partial> upload{};
  Owned<wire::Container> fed{};  // The container to which it last offered stdin.
  std::string submission{};
  Tasks tasks{};
};

Relay::Relay(TaskLoop& tasks, const Path& folder, bool takesUploads, Owned<wire::Config> config,
             Remote<AuditLog> audit, Remote<Supervisor> manager)
    : loop_(tasks.loop()),
      audit_(tasks, std::move(audit)),
      takesUploads_(takesUploads),
      config_(std::move(config)),
      manager_(std::move(manager)),
      inputs_(folder),
      uploads_(folder, inputs_),
      nodes_(loop_) {
  tasks_.add(keepTrimming());
}

kj::Promise<void> Relay::keepTrimming() {
  return kj::evalLater([this] {
    tasks_.add(loop_.after(kTrimInterval).then([this] { return keepTrimming(); }));
    uploads_.dropAbandoned();
    uploads_.trim();
  });
}

void Relay::dropUpload(const std::string& input) {
  tasks_.add(kj::evalLater([this, input] { uploads_.drop(input); }));
}

// A connection holds the submission that it last uploaded for, until it ends.
void Relay::holdUploads(Link& user, const std::string& submission) {
  if (!submission.empty()) {
    uploads_.hold(submission);
  }
  const std::string former = std::exchange(user.submission, submission);
  if (former.empty()) {
    return;
  }
  uploads_.release(former);
  if (submission.empty()) {
    tasks_.add(loop_.after(kRedialTime).then([this, former] { uploads_.dropUnlessHeld(former); }));
  }
}

kj::Promise<void> Relay::serve(const OpenConnection& open, const Owned<wire::Identity>& who) {
  auto connection = open(loop_);
  if ((who->getRole() != wire::Role::NODE && who->getRole() != wire::Role::USER) ||
      who->getReadOnly() || who->getUse() == wire::Identity::Use::LINK) {
    return kj::READY_NOW;
  }
  auto link = kj::heap<Link>(std::move(connection), who);
  auto served = link->connection
                    ->serve([this, &peer = *link](const Message& message) -> kj::Promise<void> {
                      receive(peer, message);
                      return kj::READY_NOW;
                    })
                    .then([this, &peer = *link](const std::string&) {
                      if (peer.who->getRole() == wire::Role::NODE) {
                        nodes_.closed(str(peer.who->getName()), *peer.connection);
                      }
                      if (peer.fed) {
                        reportSenderLeft(*peer.fed);
                      }
                      holdUploads(peer, "");
                      return peer.connection->linger();
                    });
  return served.attach(std::move(link));
}

void Relay::receive(Link& link, const Message& message) {
  const bool isNode = link.who->getRole() == wire::Role::NODE;
  if (message->isHeartbeat()) {
    link.connection->send(message);
  }
  if (isNode && !message->isReadFile() && !message->isFileDamaged()) {
    nodes_.hear(str(link.who->getName()), *link.connection, message);
  } else if (!message->isHeartbeat()) {
    const size_t places = message->isChannelStep() ? 0 : 1;  // Channels have limits of their own.
    link.requests += places;
    auto answer = kj::evalNow([&]() -> kj::Promise<Message> {
      try {
        if (places > 0 && link.requests > kRequestsPerLink) {
          throw Error("more than {} requests at once on one connection; wait for some answers",
                      kRequestsPerLink);
        }
        return isNode ? answerNode(message) : answerUser(link, message);
      } catch (const Error& error) {
        return failure(error.what(), error.code());  // KJ would keep only the text.
      }
    });
    link.tasks.add(answer
                       .catch_([this, &link, kind = kindOf(*message)](kj::Exception&& why) {
                         return audit_.recordRefusal(*link.who, kind, describe(why))
                             .then([refused = refusal(0, errorIn(why))] { return refused; });
                       })
                       .then([&link, places, call = message->getCall()](const Message& reply) {
                         link.requests -= places;
                         link.connection->send(withCall(reply, call));
                       }));
  }
}

kj::Promise<Message> Relay::answerUser(Link& user, const Message& request) {
  if (request->isAudit() && user.who->getViewsPage()) {  // Only the HTTP server has such a token.
    const auto event = request->getAudit();
    return auditPageRequest(audit_, *user.who, str(event.getSubject()), view(event.getDetail()))
        .then([] { return Message::build([](Draft out) { out.setDone(); }); });
  }
  if (request->isChannelStep()) {
    return channels_.pass(*user.who, request);
  }
  if (request->isPageStep() || user.who->getViewsPage()) {
    return passPageStep(user, request);
  }
  const std::string name = str(user.who->getName());
  if (!takesUploads_ && (request->isUploadFile() || request->isUpload())) {
    throw Error(
        "not submitted: files would not survive a failover; have an admin set etcd.shared_folder");
  }
  uploads_.space().setLimit(config_->getUploadMib() * limits::kMib);
  if (request->isUploadFile()) {
    const uint64_t bytes = uploads_.receive(name, request->getUploadFile(), user.upload);
    holdUploads(user, keys::input(name, view(request->getUploadFile().getKey())));
    return Message::build([&](Draft out) { out.setUploaded(bytes); });
  }
  if (const auto part = request->isUpload() ? request->getUpload() : wire::Upload::Reader();
      keys::isSubmitKey(view(part.getKey()))) {
    holdUploads(user, keys::input(name, view(part.getKey())));
    uploads_.receiveLines(name, user.submission, part);
    return Message::build([](Draft out) { out.setDone(); });
  }
  if (request->isOfferStdin()) {
    return offerStdin(user, request);
  }
  if ((!request->isReadLog() && !request->isReadUsage()) ||
      request.bytes().size() > 2 * limits::kKib) {
    throw Error(
        "a bulk connection carries only uploads, stdin, channels, and requests for logs and usage");
  }
  return askNode(
      user, request->isReadLog() ? request->getReadLog().getContainer() : request->getReadUsage(),
      request);
}

kj::Promise<Message> Relay::offerStdin(Link& user, const Message& request) {
  const auto container = request->getOfferStdin().getContainer();
  if (container.getUser() != user.who->getName()) {
    throw Error(ErrorCode::kForbidden,
                "that container belongs to {}, and takes input from nobody else",
                view(container.getUser()));
  }
  if (request.bytes().size() > limits::kChunkBytes + (4 * limits::kKib)) {
    throw Error("stdin travels in parts of at most {} KiB", limits::kChunkBytes / limits::kKib);
  }
  user.fed = request->getOfferStdin().getLast() ? Owned<wire::Container>()
                                                : Owned<wire::Container>(container);
  return askNode(user, container, request);
}

kj::Promise<Message> Relay::passPageStep(const Link& viewer, const Message& request) {
  if (!request->isPageStep() || !viewer.who->getViewsPage()) {
    throw Error(ErrorCode::kForbidden, "only the HTTP server reaches masters' pages; ask it");
  }
  const auto step = request->getPageStep();
  auto ask = [this, node = str(step.getContainer().getNode()), request] {
    return nodes_.ask(node, request).catch_([](kj::Exception&&) { return nodeAway(); });
  };
  if (const auto method = step.isBegin() ? str(step.getBegin().getMethod()) : "GET";
      method != "GET" && method != "HEAD") {
    // What a page does, it does as its owner. Flink's, for one, runs any jar that is posted to it.
    if (const auto owner = step.getContainer().getUser();
        viewer.who->getName() != owner && !viewer.who->getAdmin()) {
      throw Error(ErrorCode::kForbidden, "you may not {} to the page of {}; ask {} or an admin",
                  method, ContainerId::of(step).app.text(), view(owner));
    }
    return auditPageRequest(audit_, *viewer.who, ContainerId::of(step).app.text(),
                            method + " " + str(step.getBegin().getTarget()))
        .then(std::move(ask));
  }
  return ask();
}

void Relay::reportSenderLeft(wire::Container::Reader container) {
  const Message news = Message::build([&](Draft out) {
    out.initOfferStdin().setContainer(container);
    out.getOfferStdin().setSenderLeft(true);
  });
  // A node that misses this finds out by the silence.
  tasks_.add(
      nodes_.ask(str(container.getNode()), news).ignoreResult().catch_([](kj::Exception&&) {}));
}

Message Relay::answerNode(const Message& request) const {
  const auto name =
      request->isReadFile() ? request->getReadFile().getName() : request->getFileDamaged();
  const Path path = inputs_.pathOf(Path(str(name)).filename());
  if (!std::filesystem::is_regular_file(path)) {
    throw Error("the manager no longer has this file; submit it again");
  }
  if (request->isFileDamaged()) {
    uploads_.forget(path);
    return Message::build([](Draft out) { out.setDone(); });
  }
  const std::string bytes =
      readAt(openFile(path, O_RDONLY), request->getReadFile().getOffset(), limits::kPageBytes);
  return Message::build([&](Draft out) { out.setFileChunk(asData(bytes)); });
}

kj::Promise<Message> Relay::askNode(Link& user, wire::Container::Reader container,
                                    const Message& request) {
  const auto pass = [this, node = str(container.getNode())](const Message& message) {
    return nodes_.ask(node, message).catch_([](kj::Exception&&) { return nodeAway(); });
  };
  // An owner or an admin need not wait for the manager.
  if (mayViewApp(*user.who, view(container.getUser()), {})) {
    return pass(request);
  }
  ViewerCheck& check =
      user.viewerCheck ? *user.viewerCheck : user.viewerCheck.emplace(loop_, manager_, user.who);
  return check.mayView(container).then(
      [pass, request, owner = str(container.getUser())](bool allowed) -> kj::Promise<Message> {
        if (!allowed) {
          return failure(fmt::format("that output belongs to {}; ask them or an admin", owner),
                         ErrorCode::kForbidden);
        }
        return pass(request.with([](Draft out) {
          if (out.isReadLog()) {  // A viewer must not let the node drop what its owner awaits.
            out.getReadLog().setAwaited(false);
          }
        }));
      },
      [](kj::Exception&&) -> kj::Promise<Message> { return nodeAway(); });
}

}  // namespace heddle
