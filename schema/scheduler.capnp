# Between the manager and the scheduler.
@0xaab151f79cebf68a;
$import "/capnp/c++.capnp".namespace("heddle::wire");

using Model = import "model.capnp";

struct OfferNode {
  spec @0 :Model.NodeSpec;
  offering @1 :Bool;
}

struct AdmitAttempt {
  # Replaces the application's earlier attempt, and its asks.

  app @0 :Model.AppId;
  attempt @1 :UInt32;
  user @2 :Text;
  queue @3 :Text;
  priority @4 :Int32;
}

struct AppAsk {
  app @0 :Model.AppId;
  ask @1 :Model.Ask;
}

enum Locality {
  host @0;
  rack @1;
  any @2;
}

struct Placement {
  container @0 :Model.Container;
  locality @1 :Locality;
}
