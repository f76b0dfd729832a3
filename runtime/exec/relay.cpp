#include "runtime/exec/relay.hpp"

#include "actors/manager/keys.hpp"
#include "actors/model/error.hpp"

namespace heddle {
namespace {

constexpr size_t kRequestsPerUser = 64;
constexpr std::chrono::seconds kNodeAnswerTime{15};

Message nodeAway() {
  return Message::build([](Draft out) { out.initLogChunk().setNodeAway(); });
}

}  // namespace

struct Relay::NodeLink {
  kj::Own<Connection> connection;
  Calls calls{};
};

struct Relay::UserLink {
  kj::Own<Connection> connection;
  Owned<wire::Identity> who;
  size_t requests = 0;
  Tasks tasks{};
};

kj::Promise<void> Relay::serve(kj::Own<Connection> connection, const Owned<wire::Identity>& who) {
  switch (who->getRole()) {
    case wire::Role::NODE: return serveNode(std::move(connection), str(who->getName()));
    case wire::Role::USER: return serveUser(std::move(connection), who);
    default: return kj::READY_NOW;
  }
}

kj::Promise<void> Relay::serveNode(kj::Own<Connection> connection, const std::string& name) {
  auto link = kj::heap<NodeLink>(std::move(connection));
  if (NodeLink* earlier = std::exchange(nodes_[name], link.get())) {
    earlier->connection->close("the node connected again");
  }
  auto served = link->connection
                    ->serve([&node = *link](const Message& message) -> kj::Promise<void> {
                      if (message->isHeartbeat()) {
                        node.connection->send(message);
                      }
                      node.calls.answer(message);
                      return kj::READY_NOW;
                    })
                    .then([this, name, &node = *link](const std::string& why) {
                      node.calls.failAll(unreachable(why));
                      if (const auto current = nodes_.find(name);
                          current != nodes_.end() && current->second == &node) {
                        nodes_.erase(current);
                      }
                    });
  return served.attach(std::move(link));
}

kj::Promise<void> Relay::serveUser(kj::Own<Connection> connection,
                                   const Owned<wire::Identity>& who) {
  auto link = kj::heap<UserLink>(std::move(connection), who);
  auto served =
      link->connection
          ->serve([this, &user = *link](const Message& request) -> kj::Promise<void> {
            ++user.requests;
            user.tasks.add(kj::evalNow([&] {
                             return answer(user, request);
                           }).catch_([](kj::Exception&& why) {
                               return refusal(0, describe(why));
                             }).then([&user, call = request->getCall()](const Message& reply) {
              --user.requests;
              user.connection->send(withCall(reply, call));
            }));
            return kj::READY_NOW;
          })
          .then([&user = *link](const std::string&) { return user.connection->linger(); });
  return served.attach(std::move(link));
}

kj::Promise<Message> Relay::answer(UserLink& user, const Message& request) {
  if (request->isHeartbeat()) {
    return request;
  }
  if (user.requests > kRequestsPerUser) {
    throw Error("more than {} requests at once on one connection; wait for some answers",
                kRequestsPerUser);
  }
  if (const auto part = request->isUpload() ? request->getUpload() : wire::Upload::Reader();
      keys::isSubmitKey(view(part.getKey()))) {
    inputs_.upload(keys::input(view(user.who->getName()), view(part.getKey())), part.getOffset(),
                   view(part.getBytes()));
    return Message::build([](Draft out) { out.setDone(); });
  }
  if (!request->isReadLog() || request.bytes().size() > limits::kKib) {
    throw Error("a bulk connection carries only log requests and uploads");
  }
  const auto owner = view(request->getReadLog().getContainer().getUser());
  if (!user.who->getAdmin() && owner != view(user.who->getName())) {
    throw Error("that output belongs to {}; ask them or an admin", owner);
  }
  return readLog(request);
}

kj::Promise<Message> Relay::readLog(const Message& request) {
  const auto node = nodes_.find(str(request->getReadLog().getContainer().getNode()));
  if (node == nodes_.end()) {
    return nodeAway();
  }
  auto call = node->second->calls.begin(request);
  node->second->connection->send(call.request);
  return loop_.within(kNodeAnswerTime, std::move(call.answer)).catch_([](kj::Exception&&) {
    return nodeAway();
  });
}

}  // namespace heddle
