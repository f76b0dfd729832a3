#pragma once

#include "runtime/config/home.hpp"
#include "runtime/net/connection.hpp"

// Connections to the manager that have passed its gate.
namespace heddle {

using Credential = Owned<wire::Credential>;
// kAgent is the control connection of a node's agent, and not of its gateway.
enum class ConnectionKind : uint8_t { kControl, kAgent, kBulk };

// Somebody other than this process's user. The credential has only its token.
struct Proxied {
  Credential credential;
  std::string origin;
  std::string account{};   // In place of a credential, from root or the manager's own account.
  std::string proxyFor{};  // As whom that person wants to act, as a proxy user.
};

// Which manager let a peer in. With etcd, each term of leadership has a number other than zero.
// It is the `call` of the answer to a hello, and a hello's own `call` names a term to stay out of.
struct Leader {
  std::string address{};  // Empty on the Unix socket.
  uint32_t term = 0;
};

struct LeaderConnection {
  kj::Own<Connection> connection;
  Leader leader;
};

// Tries all the credential's managers at once, but for `former`.
kj::Promise<LeaderConnection> dialLeader(EventLoop& loop, const Credential& credential,
                                         ConnectionKind kind, const std::string& proxyFor = {},
                                         const Leader& former = {});

// The connections that follow have a SuccessorSearch, if their manager could be replaced.
kj::Promise<kj::Own<Connection>> dialLocal(EventLoop& loop, const Home& home, ConnectionKind kind,
                                           const Proxied& proxied = {});
kj::Promise<kj::Own<Connection>> dialRemote(EventLoop& loop, const Credential& credential,
                                            ConnectionKind kind, const std::string& proxyFor = {});
// For a credential that is renewed while the connection lasts.
kj::Promise<kj::Own<Connection>> dialRemote(EventLoop& loop,
                                            const std::function<Credential()>& current,
                                            ConnectionKind kind, const std::string& proxyFor = {});

// By the home's socket, or else by its saved login.
kj::Promise<kj::Own<Connection>> dialAsUser(EventLoop& loop, const Home& home, ConnectionKind kind,
                                            const std::string& proxyFor = {});

Credential readCredential(const Path& file);

// From the value of HEDDLE_CREDENTIAL.
Credential parseCredential(std::string_view text);

// The one that the manager gave this container.
Credential containerCredential(wire::Role role);

}  // namespace heddle
