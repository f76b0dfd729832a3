# Everything that one actor or process can say to another. Each actor's inbox.hpp says which of
# these it takes, and from whom.
@0x8ce3044b0303af81;
$import "/capnp/c++.capnp".namespace("heddle::wire");

using Model = import "model.capnp";
using Config = import "config.capnp";
using Connection = import "connection.capnp";
using Calendar = import "calendar.capnp";
using Channel = import "channel.capnp";
using Client = import "client.capnp";
using Overview = import "overview.capnp";
using Master = import "master.capnp";
using Node = import "node.capnp";
using Scheduler = import "scheduler.capnp";
using Store = import "store.capnp";
using Usage = import "usage.capnp";

struct Message {
  call @0 :UInt32;  # Chosen by whoever makes a request, and echoed by its answer.
  refusal @118 :Refusal;  # With `refused`.

  enum Refusal {
    invalid @0;
    notFound @1;
    forbidden @2;
    revoked @3;  # The credential that opened this connection.
    overShare @4;  # The caller holds too much of a limit that users share.
  }

  union {
    # Any peer.
    done @1 :Void;
    refused @2 :Text;  # The cause and the remedy.
    hello @3 :Connection.Hello;
    proxyAccepted @161 :Void;  # In place of `done`, which an older manager would answer.
    batch @4 :Batch;
    heartbeat @5 :Void;
    heartbeatInterval @178 :UInt32;  # In place of one: the seconds that the manager proposes, or a node keeps.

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
    killWithReason @168 :Client.KillWithReason;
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
    containers @24 :List(Model.ContainerReport);
    move @25 :Client.Move;  # Answered by `app`.
    why @26 :Model.AppId;
    listQueues @27 :Void;
    reload @28 :Config.Config;
    dryRun @29 :Model.AppSpec;
    explanation @30 :Client.Explanation;
    queues @31 :List(Client.QueueReport);
    enrolNode @32 :Text;
    credential @33 :Connection.Credential;
    awaitNode @34 :Text;   # `done` once it runs.
    retireNode @35 :Text;  # It was stopped on purpose.
    drainNode @84 :Client.DrainNode;  # Both are answered by `node`.
    resumeNode @85 :Text;
    node @86 :Model.NodeReport;
    issueCredential @98 :Connection.IssueCredential;  # These three are answered by `credential`,
    joinNode @99 :Connection.JoinNode;                # which a node is also sent unasked, and which
    renewCredential @100 :Void;                       # is a standby's answer to a local `hello`.
    listCredentials @101 :Text;  # After this serial.
    revoke @102 :Connection.Revoke;
    credentials @103 :List(Connection.CredentialListing);
    issueToken @107 :Connection.IssueToken;  # Answered by `credential`.
    prioritise @108 :Client.Prioritise;      # Answered by `app`.
    reserveApp @109 :Void;
    reservedApp @110 :Model.AppId;
    findApps @111 :Overview.FindApps;
    foundApps @112 :Overview.FoundApps;
    getOverview @113 :Void;
    overview @114 :Overview.Overview;
    listUsage @151 :Usage.ListUsage;
    usagePage @152 :Usage.UsagePage;
    getConfig @115 :Void;
    config @116 :Config.Config;
    listTokens @119 :Text;  # As `listCredentials`, but the caller's own, and only tokens.
    getSpec @128 :Model.AppId;
    spec @129 :Model.AppSpec;  # Without its secrets. Empty if none was kept.
    findTasks @130 :Client.FindTasks;
    foundTasks @131 :Client.FoundTasks;
    updateApp @132 :Client.UpdateApp;  # These three are answered by `app`.
    holdApp @133 :Client.HoldApp;
    cancelTasks @134 :Client.CancelTasks;
    signalApp @135 :Client.SignalApp;
    signalled @136 :UInt32;  # So many containers.
    listNodeContainers @137 :Client.ListNodeContainers;  # Answered by `containers`.
    removeNode @142 :Client.RemoveNode;  # Answered by `node`, or by `done` if there is none.
    getNode @153 :Text;                  # Answered by `node`.
    findSubmitted @154 :Text;            # A key. Answered by `app`, or by `done` if it is unused.
    checkAccess @158 :Client.CheckAccess;
    getRights @169 :Model.AppId;
    rights @170 :Client.Rights;
    getAppShares @159 :List(Model.AppId);  # At most a page of them. Also to the scheduler.
    appShares @160 :List(Client.AppShare);  # Of those that the scheduler has.
    recordLastEnds @155 :Node.LastEnds;  # Before `retireNode`.

    # The calendar.
    bookEntry @143 :Calendar.BookEntry;
    calendarEntry @144 :Calendar.CalendarEntry;  # The answer to that.
    cancelEntry @145 :UInt32;                    # Also to the scheduler.
    listCalendar @146 :UInt32;                   # After this number.
    calendar @147 :List(Calendar.CalendarEntry);
    scheduleEntry @148 :Calendar.CalendarEntry;  # To the scheduler. It replaces one of its number.

    # The manager to the rest of its process.
    credentialAdded @104 :Text;
    credentialRemoved @105 :Text;
    audit @106 :Connection.AuditEvent;

    # Bulk connections.
    readLog @36 :Client.ReadLog;
    logChunk @37 :Client.LogChunk;
    upload @38 :Client.Upload;
    uploadFile @87 :Client.UploadFile;
    uploaded @88 :UInt64;
    readFile @89 :Client.ReadFile;
    fileChunk @90 :Data;               # Empty at the end.
    fileDamaged @97 :Text;             # From a node: it does not match its digest.
    readUsage @91 :Model.Container;    # Answered by `containerChanged`.
    serveLogs @92 :Void;               # To a node: open a bulk connection. On that: here it is.
                                       # The `call` of that is one if the node takes channels.
    offerStdin @126 :Client.OfferStdin;
    stdinProgress @127 :Client.StdinProgress;
    pageStep @156 :Client.PageStep;  # Answered by `pagePart`.
    pagePart @157 :Client.PagePart;
    channelStep @172 :Channel.ChannelStep;  # Answered by `channelPart`.
    channelPart @173 :Channel.ChannelPart;

    # Master to manager.
    registerMaster @39 :Master.RegisterMaster;
    ask @40 :Model.Ask;
    launch @41 :Master.Launch;  # Passed on to the node, and by the node to its keeper.
    release @42 :Model.ContainerId;
    avoid @43 :List(Text);  # Nodes and racks, in place of the last list.
    progress @44 :Float32;
    contact @117 :Model.Contact;
    finish @45 :Model.Outcome;
    recordTask @46 :Model.Task;  # Batch only. Stored before any launch that follows it.
    yield @47 :Master.Warning;   # Batch only: sends SIGTERM to a task that is being preempted.
    readLines @48 :UInt32;       # Batch only: the input from this line, counted from zero.
    checkPlaces @124 :Master.PlaceCheck;
    keepBlock @122 :Master.Block;  # These two also go to a node, and from there to its keeper.
    dropBlock @123 :UInt64;        # Zero: all.

    # Manager to master.
    masterRegistered @49 :UInt32;  # The attempt's number. Nodes come before it, and headroom after.
    masterTerms @162 :Master.MasterTerms;  # Before `masterRegistered`.
    granted @50 :Master.Grant;
    inherited @51 :Model.Container;  # Running, though perhaps unknown to this master.
    containerEnded @52 :Model.ContainerReport;  # From keeper to node to manager to master.
    nodeChanged @53 :Model.NodeReport;
    headroom @54 :Model.Resources;
    preemptionWarning @55 :Master.Warning;  # Also from the scheduler.
    askRefused @56 :Master.AskRefused;
    placesRefused @125 :Master.PlacesRefused;
    shutdown @57 :Void;
    dismissed @58 :Text;  # The attempt is over. Also sent to workers.
    lines @59 :Store.Page;
    specChanged @138 :Model.AppSpec;  # Batch only.

    # Resizing a container, in the order of the steps.
    resize @167 :Master.Resize;         # Master to manager.
    makeRoom @163 :Scheduler.MakeRoom;  # Manager to scheduler,
    roomMade @164 :Scheduler.MakeRoom;  # and back, once the container is charged for both sizes.
    setSize @165 :Node.NewSize;         # Manager to node to keeper. Answered by `containerChanged`.
    resized @166 :Master.Resized;       # Manager to master.

    # Master and worker.
    post @60 :Master.Post;
    note @61 :Master.Note;  # From a worker's own code to its end of the channel.
    drain @62 :Void;        # Likewise: exit once every note is acknowledged.

    # Node and manager.
    registerNode @63 :Node.RegisterNode;
    nodeRegistered @64 :Void;
    nodeStale @65 :Void;  # Its containers were given up: kill them, then register again.
    stop @66 :Node.Stop;
    signal @139 :Node.Signal;
    setTimeLimit @140 :Node.TimeLimit;  # Also from the scheduler.
    forget @67 :Model.ContainerId;  # Its end is stored.
    containerChanged @93 :Model.ContainerReport;  # Of one that has not ended.
    healthProblem @94 :Text;
    forMaster @121 :Master.ForMaster;
    useImage @174 :Node.UseImage;

    # Agent and keeper.
    configure @95 :Config.NodeSettings;
    inventory @96 :Node.Inventory;
    abilities @175 :List(Model.Ability);  # They have changed since the inventory.
    gpusFound @176 :List(Model.Gpu);      # From the agent's own process.
    shareCpus @177 :List(UInt16);         # Keeper to its own process: those that nobody has pinned.

    # Manager and scheduler.
    offerNode @68 :Scheduler.OfferNode;
    admitAttempt @69 :Scheduler.AdmitAttempt;
    removeApp @70 :Model.AppId;
    appAsk @71 :Scheduler.AppAsk;
    clearAsks @72 :Model.AppId;
    adopt @73 :Model.ContainerReport;
    free @74 :Model.ContainerId;
    placed @75 :Model.Container;
    allowPlacements @120 :UInt64;  # In all, since the start. Until it is told, any number.
    tooManyAsks @76 :Model.AppId;
    appAvoids @77 :Scheduler.Avoid;
    preempt @78 :Model.ContainerId;
    spared @171 :Model.ContainerId;  # It was warned, but its space is no longer needed.
    getHeadroom @79 :Model.AppId;
    appHeadroom @80 :Scheduler.AppHeadroom;
    tryAsks @81 :Scheduler.DryRun;
    changeTimeLimit @141 :Scheduler.ChangeTimeLimit;
    collectPastUse @149 :Void;               # Answered by `pastUse`, with what has changed.
    pastUse @150 :List(Scheduler.PastUse);   # Also to the scheduler, at a start.

    # Manager and store.
    storeRequest @82 :Store.StoreRequest;
    storeReply @83 :Store.StoreReply;
  }
}

struct Batch {
  sequence @0 :UInt64;
  # Counts from one on each connection. The receiver drops a repeat, and hangs up on a gap.

  messages @1 :List(Message);
}
