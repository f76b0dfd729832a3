#include "runtime/manager/viewer_check.hpp"

#include <chrono>

#include "runtime/net/frame.hpp"
#include "runtime/net/sockets.hpp"

namespace heddle {
namespace {

constexpr std::chrono::seconds kViewerCheckTime{15};

kj::Promise<Message> answerToOnlyCall(Connection& connection) {
  return connection.receive().then([&connection](const Message& frame) -> kj::Promise<Message> {
    for (const Message& reply : unbatch(frame)) {
      if (reply->getCall() != 0) {
        return reply;
      }
    }
    return answerToOnlyCall(connection);
  });
}

}  // namespace

kj::Promise<bool> ViewerCheck::mayView(wire::Container::Reader container) {
  const std::pair question(ContainerId::of(container).app, str(container.getUser()));
  if (asked_ != question) {
    asked_ = question;
    answer_ = ask(question.first, question.second).fork();
  }
  return answer_.addBranch().catch_([this](kj::Exception&& why) -> kj::Promise<bool> {
    asked_.reset();
    return std::move(why);
  });
}

kj::Promise<bool> ViewerCheck::ask(const AppId& app, const std::string& owner) {
  auto [ours, theirs] = socketPair();
  manager_.post([socket = std::make_shared<Fd>(std::move(theirs)),
                 who = who_](Supervisor& manager) { manager.adopt(std::move(*socket), who); });
  auto connection = adoptSocket(loop_, std::move(ours));
  connection->send(Message::build([&](Draft out) {
    out.setCall(1);
    app.write(out.initCheckAccess().initApp());
  }));
  auto answer = loop_.within(kViewerCheckTime, answerToOnlyCall(*connection));
  return answer.attach(std::move(connection)).then([owner](const Message& reply) {
    // A node finds a log by the container's id and user, so the user must be the right one too.
    return reply->isApp() && view(reply->getApp().getUser()) == owner;
  });
}

}  // namespace heddle
