#include "runtime/http/manager_proxy.hpp"

#include "runtime/auth/proxy_rules.hpp"
#include "runtime/net/calls.hpp"
#include "runtime/net/frame.hpp"
#include "runtime/net/successor_search.hpp"

namespace heddle::http {
namespace {

constexpr size_t kMostIdle = 128;

HttpError managerAway(const kj::Exception& why) {
  return {503, "the manager is not answering; try again shortly: " + describe(why)};
}

// A standby's server speaks to the leader over the network, and must not wait for one that has been
// replaced.
kj::Promise<Message> receiveFromLeader(EventLoop& loop, Connection& connection) {
  if (!connection.search) {
    return connection.receive();
  }
  auto replaced = loop.after(UnansweredHeartbeat::kPatience).then([&connection] {
    connection.send(Message::build([](Draft out) { out.setHeartbeat(); }));
    return SuccessorSearch::successorOf(connection);
  });
  return connection.receive().exclusiveJoin(
      replaced.then([](kj::Own<Connection>) -> kj::Promise<Message> {
        return unreachable("another manager has taken over");
      }));
}

}  // namespace

ManagerProxy::ManagerProxy(IdleConnections& idle, kj::WaitScope& scope, Proxied client)
    : idle_(idle),
      scope_(scope),
      client_(std::move(client)),
      who_(client_.credential->getToken().getIdentity()) {
  if (!client_.proxyFor.empty()) {
    who_ = proxiedIdentity(
        who_.with([this](auto out) { out.initProxyRequest().setUser(client_.proxyFor); }));
  }
}

std::vector<Message> ManagerProxy::callAll(const std::vector<Message>& requests,
                                           ConnectionKind kind, std::chrono::milliseconds timeout) {
  const std::string key =
      fmt::format("{} {} {} {} {}", kind == ConnectionKind::kBulk, client_.origin,
                  client_.proxyFor.size(), client_.proxyFor, client_.credential.bytes());
  auto idle = idle_.newer_.contains(key) ? idle_.newer_.extract(key) : idle_.older_.extract(key);
  while (true) {
    const bool fresh = idle.empty();
    auto connection = fresh ? dial(kind, timeout) : std::move(std::exchange(idle, {}).mapped());
    try {
      auto replies = exchangeOn(*connection, requests, timeout);
      if (idle_.newer_.size() < kMostIdle && std::ssize(idle_.newer_) < idle_.most_ / 2) {
        idle_.newer_.emplace(key, std::move(connection));
      }
      for (const Message& reply : replies) {
        if (reply->isRefused()) {
          throw errorIn(*reply);
        }
      }
      return replies;
    } catch (const kj::Exception& why) {
      // A restart or a revocation closes idle connections too. Dialling tells which it was.
      if (errorIn(why).code() == ErrorCode::kOverShare) {
        if (fresh) {
          throw HttpError(429, describe(why));
        }
      } else if (fresh || why.getType() != kj::Exception::Type::DISCONNECTED) {
        throw managerAway(why);
      }
    }
  }
}

kj::Own<Connection> ManagerProxy::dial(ConnectionKind kind, std::chrono::milliseconds timeout) {
  try {
    return idle_.loop_.within(timeout, dialLocal(idle_.loop_, idle_.home_, kind, client_))
        .wait(scope_);
  } catch (const kj::Exception& why) {
    if (why.getType() != kj::Exception::Type::FAILED) {
      throw managerAway(why);
    }
    if (errorIn(why).code() == ErrorCode::kForbidden) {
      throw errorIn(why);  // The token is good, but not for acting as that user.
    }
    throw HttpError(errorIn(why).code() == ErrorCode::kOverShare ? 429 : 401, describe(why));
  }
}

std::vector<Message> ManagerProxy::exchangeOn(Connection& connection,
                                              const std::vector<Message>& requests,
                                              std::chrono::milliseconds timeout) {
  uint32_t call = 0;
  for (const Message& request : requests) {
    connection.send(withCall(request, ++call));
  }
  const auto deadline = idle_.loop_.timer().now() + (timeout.count() * kj::MILLISECONDS);
  std::vector<Message> replies(requests.size());
  while (call > 0) {
    const Message frame = idle_.loop_.timer()
                              .timeoutAt(deadline, receiveFromLeader(idle_.loop_, connection))
                              .wait(scope_);
    for (const Message& reply : unbatch(frame)) {
      if (reply->isRefused() && reply->getCall() == 0 &&
          errorIn(*reply).code() == ErrorCode::kOverShare) {
        // The connection was evicted. If it had lain idle, a new one may yet be let in.
        kj::throwFatalException(failure(str(reply->getRefused()), ErrorCode::kOverShare));
      }
      if (const size_t index = reply->getCall() - 1; index < replies.size()) {
        replies[index] = reply;
        --call;
      }
    }
  }
  return replies;
}

void ManagerProxy::sendLater(const Message& message, ConnectionKind kind) {
  auto sent = kj::evalLater(dialer(kind)).then([message](kj::Own<Connection> connection) {
    connection->send(message);
    auto answered = connection->receive().ignoreResult();
    return answered.attach(std::move(connection));
  });
  idle_.sending_.add(idle_.loop_.within(kTimeout, std::move(sent)).catch_([](kj::Exception&&) {}));
}

Dial ManagerProxy::dialer(ConnectionKind kind) const {
  return [&idle = idle_, kind, client = client_] {
    return dialLocal(idle.loop_, idle.home_, kind, client);
  };
}

void ManagerProxy::throwForClient(const kj::Exception& why) {
  if (why.getType() != kj::Exception::Type::FAILED) {
    throw HttpError(503, describe(why));
  }
  throw errorIn(why);
}

void ManagerProxy::check() {
  call([](Draft out) { out.setHeartbeat(); });
}

Owned<wire::AppReport> ManagerProxy::app(const AppId& id) {
  return Owned<wire::AppReport>(
      call([&](Draft out) { id.write(out.initWatchApp().initApp()); })->getApp());
}

void ManagerProxy::forEachApp(const std::function<bool(wire::AppReport::Reader)>& visit) {
  for (uint32_t last = 0;;) {
    const Message page = call([&](Draft out) { out.setListApps(last); });
    if (page->getApps().size() == 0) {
      return;
    }
    for (const auto report : page->getApps()) {
      last = report.getId().getNumber();
      if (!visit(report)) {
        return;
      }
    }
  }
}

void ManagerProxy::forEachNode(const std::function<void(wire::NodeReport::Reader)>& visit) {
  for (std::string last;;) {
    const Message page = call([&](Draft out) { out.setListNodes(last); });
    if (page->getNodes().size() == 0) {
      return;
    }
    for (const auto node : page->getNodes()) {
      last = str(node.getSpec().getName());
      visit(node);
    }
  }
}

}  // namespace heddle::http
