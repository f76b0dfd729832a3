# Everything that one actor or process can say to another.
@0x8ce3044b0303af81;
$import "/capnp/c++.capnp".namespace("heddle::wire");

using Model = import "model.capnp";
using Connection = import "connection.capnp";
using Client = import "client.capnp";
using Master = import "master.capnp";
using Node = import "node.capnp";
using Scheduler = import "scheduler.capnp";
using Store = import "store.capnp";

struct Message {
  call @0 :UInt32;  # Chosen by whoever makes a request, and echoed by its answer.

  union {
    # Any peer.
    done @1 :Void;
    refused @2 :Text;  # The cause and the remedy.
    hello @3 :Connection.Hello;
    batch @4 :Batch;
    heartbeat @5 :Void;

    # Between an actor and whatever runs it. No peer may send these.
    opened @6 :Connection.Identity;
    closed @7 :Text;
    hangUp @8 :Void;
    tick @9 :Void;

    # Client to manager, each followed by its answer. An empty page is the last.
    getInfo @10 :Void;
    info @11 :Client.Info;
    submit @12 :Client.Submit;
    kill @13 :Model.AppId;
    releaseApp @14 :Model.AppId;
    watchApp @15 :Client.WatchApp;
    app @16 :Model.AppReport;
    listApps @17 :UInt32;  # After this number.
    apps @18 :List(Model.AppReport);
    listNodes @19 :Text;  # After this name.
    nodes @20 :List(Model.NodeReport);
    listTasks @21 :Client.ListTasks;
    tasks @22 :List(Model.Task);
    listContainers @23 :Client.ListContainers;
    containers @24 :List(Model.ContainerReport);  # Also a keeper's first word to its agent.
    enrolNode @25 :Text;
    credential @26 :Connection.Credential;
    awaitNode @27 :Text;   # `done` once it runs.
    retireNode @28 :Text;  # It was stopped on purpose.

    # Bulk connections.
    readLog @29 :Client.ReadLog;
    logChunk @30 :Client.LogChunk;
    upload @31 :Client.Upload;

    # Master to manager.
    registerMaster @32 :Master.RegisterMaster;
    ask @33 :Model.Ask;
    launch @34 :Master.Launch;  # Passed on to the node, and by the node to its keeper.
    release @35 :Model.ContainerId;
    progress @36 :Float32;
    finish @37 :Model.Outcome;
    recordTask @38 :Model.Task;  # Batch only. Stored before any launch that follows it.
    readLines @39 :UInt32;       # Batch only: the input from this line, counted from zero.

    # Manager to master.
    masterRegistered @40 :UInt32;  # The attempt's number. Nodes and headroom come before it.
    granted @41 :Master.Grant;
    inherited @42 :Model.Container;  # Running, though perhaps unknown to this master.
    containerEnded @43 :Model.ContainerReport;  # From keeper to node to manager to master.
    nodeChanged @44 :Model.NodeReport;
    headroom @45 :Model.Resources;  # Also from the scheduler.
    preemptionWarning @46 :Model.ContainerId;
    shutdown @47 :Void;
    dismissed @48 :Text;  # The attempt is over. Also sent to workers.
    lines @49 :Store.Page;

    # Master and worker.
    post @50 :Master.Post;
    note @51 :Master.Note;  # From a worker's own code to its end of the channel.
    drain @52 :Void;        # Likewise: exit once every note is acknowledged.

    # Node and manager.
    registerNode @53 :Node.RegisterNode;
    nodeRegistered @54 :Void;
    nodeStale @55 :Void;  # Its containers were given up: kill them, then register again.
    stop @56 :Node.Stop;
    forget @57 :Model.ContainerId;  # Its end is stored.

    # Manager and scheduler.
    offerNode @58 :Scheduler.OfferNode;
    admitAttempt @59 :Scheduler.AdmitAttempt;
    removeApp @60 :Model.AppId;
    appAsk @61 :Scheduler.AppAsk;
    clearAsks @62 :Model.AppId;
    adopt @63 :Model.Container;
    free @64 :Model.ContainerId;
    placed @65 :Scheduler.Placement;
    unplace @66 :Scheduler.Placement;  # Frees it and restores its ask.
    tooManyAsks @67 :Model.AppId;

    # Manager and store.
    storeRequest @68 :Store.StoreRequest;
    storeReply @69 :Store.StoreReply;
  }
}

struct Batch {
  sequence @0 :UInt64;
  # Counts from one on each connection. The receiver drops a repeat, and hangs up on a gap.

  messages @1 :List(Message);
}
