# Opening a connection, and saying who is on it.
@0xb155cf6e1d48cf66;
$import "/capnp/c++.capnp".namespace("heddle::wire");

using Model = import "model.capnp";

const protocolVersion :UInt32 = 1;
# Rises when peers built from different schemas could misunderstand each other.

struct Hello {
  # The first frame on a connection to the manager. Answered by `done` or `refused`.

  version @0 :UInt32;
  token @1 :Token;  # Needed over TCP. On the Unix socket the kernel names the peer.
  bulk @2 :Bool;    # For logs and inputs, which stay away from the actors.
}

enum Role {
  user @0;
  node @1;
  master @2;
  worker @3;
  manager @4;
  keeper @5;
  agent @6;
}

struct Identity {
  role @0 :Role;
  name @1 :Text;                    # Of the user or node.
  container @2 :Model.ContainerId;  # Of a master or worker; for a built-in master, its attempt.
  admin @3 :Bool;
  groups @4 :List(Text);            # Of a user; the primary one first.
}

struct Token {
  identity @0 :Identity;
  signature @1 :Data;
}

struct Credential {
  # All that a node or a container needs to reach the manager.

  address @0 :Text;
  authority @1 :Text;  # The cluster's CA certificate, as PEM.
  token @2 :Token;
  nodeKey @3 :Data;    # For a node: verifies its container tokens.
}
