# Opening a connection, and saying who is on it.
@0xb155cf6e1d48cf66;
$import "/capnp/c++.capnp".namespace("heddle::wire");

using Model = import "model.capnp";

const protocolVersion :UInt32 = 1;
# Rises when peers built from different schemas could misunderstand each other.

struct Hello {
  # The first frame on a connection to the manager. Answered by `done` or `refused`.
  # With several managers, the answer's `call` names the leader's term. A peer that is looking for
  # that leader's successor gives it as this frame's `call`.

  version @0 :UInt32;
  token @1 :Token;  # Needed over TCP. On the Unix socket the kernel names the peer.
  bulk @2 :Bool;    # For logs and inputs, which stay away from the actors.
  onBehalfOf @3 :Text;  # The address of the HTTP client for which a manager's own account speaks.
  actsFor @4 :Text;  # An account's name. Only root and the manager's own, on the Unix socket, may.
  agent @5 :Bool;    # Of a node's connections, the one on which it can be told to serve its logs.
  proxyFor @6 :Text;  # The peer wants to act as this user. Then the answer is `proxyAccepted`.
}

enum Role {
  user @0;
  node @1;
  master @2;
  worker @3;
  manager @4;
  keeper @5;
  agent @6;
  joiner @7;  # May enrol nodes, and nothing else.
}

struct Identity {
  role @0 :Role;
  name @1 :Text;                    # Of the user or node.
  container @2 :Model.ContainerId;  # Of a master or worker; for a built-in master, its attempt.
  admin @3 :Bool;
  groups @4 :List(Text);            # Of a user; the primary one first. In a token: only fixed ones.
  serial @5 :Text;                  # Of a credential that can be revoked.
  expiresAt @6 :UInt64;             # Zero: never.
  remote @7 :Bool;                  # An admin's word named this user, not a manager's kernel.
  origin @8 :Text;                  # Where its connection came from. The gate sets it.
  use @9 :Use;
  readOnly @10 :Bool;               # It may see what every user may, and change nothing.
  adminByName @11 :Bool;            # An admin only for as long as the configuration says so.
  realUser @13 :Text;               # The proxy user who acts under this name, if one does.
  proxyRequest @14 :ProxyRequest;   # Only inside the gate, and in a standby's word to the leader.
  viewsPage @12 :Bool;
  # The HTTP server has found that this user may see a master's page. Only it holds such a token.

  enum Use {
    plain @0;
    bearer @1;   # From `heddle token`.
    link @2;     # From `heddle ui`. It is good for one thing: being exchanged, once, for a session.
    session @3;
  }
}

struct ProxyRequest {
  user @0 :Text;             # As whom the peer wants to act.
  addresses @1 :List(Text);  # Of the peer's machine, in numbers.
}

struct Token {
  identity @0 :Identity;
  signature @1 :Data;
}

struct Credential {
  # All that a node or a container needs to reach the manager.

  address @0 :Text;    # Of each manager, with commas between.
  authority @1 :Data;  # The cluster's CA certificate, as DER.
  token @2 :Token;
  nodeKey @3 :Data;    # For a node: verifies its container tokens.
  renewAt @4 :UInt64;  # When a user should ask for a fresh one. Zero: never.
}

struct CredentialListing {
  holder @0 :Identity;  # With its latest expiry.
  renews @1 :Bool;
  issuedBy @2 :Text;
  issuedAt @3 :UInt64;
  request @4 :Text;  # A digest of the key of the request that made it.
  joined @5 :Bool;   # A node that came by a join token.
  parent @6 :Text;   # The serial of the credential that it was made with, and ends with.
}

struct IssueCredential {
  holder @0 :Identity;    # A user or a joiner.
  lifetimeMs @1 :UInt64;  # Zero: for as long as it is used.
  key @2 :Text;           # Random. A second request with it names the first.
}

struct IssueToken {
  # For the caller's own use.

  use @0 :Identity.Use;
  readOnly @1 :Bool;
  lifetimeMs @2 :UInt64;  # Of a bearer token.
  key @3 :Text;           # Likewise.
}

struct JoinNode {
  name @0 :Text;
  key @1 :Text;  # Likewise.
}

struct Revoke {
  union {
    serial @0 :Text;
    user @1 :Text;
    node @2 :Text;
  }
}

struct AuditEvent {
  who @0 :Identity;
  event @1 :Text;
  subject @2 :Text;
  detail @3 :Text;
}
