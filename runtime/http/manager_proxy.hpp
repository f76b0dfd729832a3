#pragma once

#include <fmt/format.h>

#include "actors/model/ids.hpp"
#include "runtime/auth/dial.hpp"

namespace heddle::http {

// An Error with an HTTP status of its own.
struct Refusal : Error {
  Refusal(unsigned httpStatus, const std::string& reason)
      : Error("{}", reason), status(httpStatus) {}
  unsigned status;
};

// Connections to the manager that are between requests, by the token and address they were made
// for.
class IdleConnections {
public:
  IdleConnections(EventLoop& loop, Home home) : loop_(loop), home_(std::move(home)) {}

  // Closes those that have not been used since the last call.
  void sweep() { older_ = std::exchange(newer_, {}); }

private:
  friend class Delegate;
  using Pool = std::multimap<std::string, kj::Own<Connection>>;

  EventLoop& loop_;
  Home home_;
  Pool newer_;
  Pool older_;
};

// Speaks to the manager for one HTTP client, with that client's own token. The manager therefore
// decides, and audits, exactly as it does for the command line. Calls wait on the request's fiber,
// and throw Error or Refusal.
class Delegate {
public:
  Delegate(IdleConnections& idle, kj::WaitScope& scope, Proxied client)
      : idle_(idle), scope_(scope), client_(std::move(client)) {}

  template <class Fill>
  Message call(const Fill& fill, ConnectionKind kind = ConnectionKind::kControl) {
    return callAll({Message::build(fill)}, kind, kPatience).front();
  }
  std::vector<Message> callAll(const std::vector<Message>& requests, ConnectionKind kind,
                               std::chrono::milliseconds patience);

  // Throws unless the token still works.
  void check();
  Owned<wire::AppReport> app(const AppId& id);
  void forEachApp(const std::function<bool(wire::AppReport::Reader)>& visit);
  void forEachNode(const std::function<void(wire::NodeReport::Reader)>& visit);

  [[nodiscard]] wire::Identity::Reader who() const {
    return client_.credential->getToken().getIdentity();
  }

private:
  static constexpr std::chrono::seconds kPatience{20};

  kj::Own<Connection> dial(ConnectionKind kind, std::chrono::milliseconds patience);
  std::vector<Message> converse(Connection& connection, const std::vector<Message>& requests,
                                std::chrono::milliseconds patience);

  IdleConnections& idle_;
  kj::WaitScope& scope_;
  Proxied client_;
};

}  // namespace heddle::http
