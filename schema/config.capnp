# The cluster's configuration, with every default and inheritance already applied.
@0xe253fc5d1d9e0bcc;
$import "/capnp/c++.capnp".namespace("heddle::wire");

using Model = import "model.capnp";

struct Config {
  policy @0 :Policy;
  listen @1 :Text;     # Empty: loopback, on the last port, the usual one or any that is free.
  advertise @2 :Text;  # Each manager's, with commas between. Empty: where this one listens.
  admins @3 :List(Text);
  uploadMib @22 :UInt64;  # For shipped files and batches' lines. Zero: by the room on the disk.
  timeouts :group {
    nodeSeconds @4 :UInt32 = 60;    # Silence before a node is lost.
    masterSeconds @5 :UInt32 = 60;  # Silence before an attempt fails.
    grantSeconds @6 :UInt32 = 60;   # Before a grant that is not launched is revoked.
    stopSeconds @7 :UInt32 = 5;     # Between SIGTERM and SIGKILL, and for a master to wind up.
  }
  history :group {
    ageSeconds @8 :UInt32 = 604800;
    applications @9 :UInt64 = 10000;
    containers @10 :UInt64 = 5000000;
    usageRows @23 :UInt64 = 2000000;  # Each is of one day, user and queue.
    inputMib @20 :UInt64 = 4096;        # Of the lines that finished batches keep.
    minAgeSeconds @21 :UInt32 = 600;  # For a client to collect its result, or repeat its submit.
    nodeAgeSeconds @19 :UInt32 = 2592000;  # Before a lost or stopped node is removed.
  }
  quarantine :group {
    failures @11 :UInt32 = 3;  # In a row.
    seconds @12 :UInt32 = 60;
    maxShare @13 :Float64 = 0.2;
  }
  node @14 :NodeSettings;
  etcd @15 :EtcdSettings;
  credentialMs @16 :UInt64 = 7776000000;  # How long a credential or certificate lasts unrenewed.
  http @17 :HttpSettings;
  gateway @18 :GatewaySettings;
  proxyUsers @24 :List(ProxyUser);
  networkThreads @25 :UInt16;  # Zero: by the machine's cores.
}

struct ProxyUser {
  # An account that may act as others, as a job server does.

  name @0 :Text;
  users @1 :List(Text);  # As whom: users, "@group" or "*".
  hosts @2 :List(Text);  # From where: names, addresses, ranges like "10.0.0.0/8", or "*".
}

struct HttpSettings {
  off @0 :Bool;
  listen @1 :Text;    # Empty: loopback, on the last port, the usual one or any that is free.
  url @2 :Text;       # By which browsers reach it, if not by `listen`.
  certFile @3 :Text;  # Empty: one from the cluster's own CA.
  keyFile @4 :Text;
  connections @5 :UInt32 = 1000;
  pagesDomain @6 :Text;  # Masters' pages get names under it. Empty: `localhost`, on loopback only.
}

struct GatewaySettings {
  enabled @0 :Bool;
  clientPort @1 :UInt16 = 8032;  # Both are on the loopback address.
  masterPort @2 :UInt16 = 8030;
  listen @3 :Text = "127.0.0.1:8041";  # A node's, for masters that start containers there.
  site @4 :Text;                       # A folder of further settings for the jobs.
}

struct GatewayPlan {
  # From whoever starts a gateway's process.

  settings @0 :GatewaySettings;
  clients @1 :Clients;
  nodes @2 :List(Text);
  anyPort @3 :Bool;  # Others will do if those in the settings are taken.
  parent @4 :Int32;  # A process with which it should end.
  logLevel @5 :Text;
  logFile @6 :Text;
  pidFile @7 :Text;
  home @8 :Text;
  host @9 :Text;  # This machine's name.
  # Descriptors that the process inherits, which already listen. Whoever starts it keeps them open,
  # so that nobody else can take their ports while it restarts.
  clientSocket @10 :Int32 = -1;
  masterSocket @11 :Int32 = -1;
  nodeSockets @12 :List(Int32);  # One for each of `nodes`.

  enum Clients {
    none @0;
    ownUser @1;
    everyUser @2;
  }
}

struct EtcdSettings {
  members @0 :List(Text);  # None: the store is SQLite.
  prefix @1 :Text;
  caFile @2 :Text;         # Present for TLS.
  certFile @3 :Text;
  keyFile @4 :Text;
  sharedFolder @5 :Text;
  leaseSeconds @6 :UInt32 = 3;
  user @7 :Text;           # Present if etcd authenticates its users.
  passwordFile @8 :Text;
}

struct NodeSettings {
  # Each node reads its own, so that no admin of the manager can choose what a node runs as root.
  capCores @0 :Bool;
  processes @1 :UInt32 = 4096;
  logMib @2 :Int64 = 128;
  logAgeMs @3 :UInt64 = 604800000;
  cacheMib @4 :Int64 = 10240;
  minFreeMib @5 :Int64;  # Zero: by the size of the disk.
  checkIntervalMs @6 :UInt64 = 10000;
  healthScript @7 :List(Text);
  healthTimeoutMs @8 :UInt64 = 30000;
  fetchers @9 :List(Fetcher);
  gpus @10 :List(Text);  # As CUDA_VISIBLE_DEVICES names them.
  systemUsers @11 :List(Text);  # That a remote credential may run as.
  scratchMib @12 :Int64;  # For a container that asks for none. Zero: by the size of the disk.
  # The agent moves the fetchers that write to {to} here, where an older keeper does not look.
  copiers @13 :List(Fetcher);
  gpuDevices @14 :List(Model.Gpu);  # The same as `gpus`, with what else is known of them.
  cpus @15 :List(Cpu);              # On which its containers run.
  fencesGpus @16 :Bool = true;
  fencesProcesses @17 :Bool = true;
  fencesSharedMemory @18 :Bool = true;
  imageCacheMib @19 :Int64;  # Zero: by the size of the disk.
  firstPort @20 :UInt16 = 20000;  # Of those that containers are given by name.
  lastPort @21 :UInt16 = 29999;

  struct Cpu {
    number @0 :UInt16;
    core @1 :UInt16;  # The lowest number among the threads of its physical core.
    numaNode @2 :UInt16;
  }

  struct Fetcher {
    scheme @0 :Text;
    command @1 :List(Text);
  }
}

struct Policy {
  # Here and below, a negative count, factor or time means that there is no such limit.

  queues @0 :List(Queue);  # The root first, and each parent before its children.
  mappings @1 :List(Mapping);
  mappingsOverride @2 :Bool;  # They apply even when a queue was named.
  memoryOnly @3 :Bool;        # Cores are not counted.
  smallest @4 :Model.Resources;
  step @5 :Model.Resources;   # Sizes are rounded up to multiples of this.
  maxApps @6 :Int64 = -1;
  maxAppsHeadroom @15 :Float64 = 0.1;  # Of that and each queue's, kept for users who hold fewer.
  maxRunningAppsPerUser @7 :Int64 = -1;
  users @8 :List(UserValue);  # Exceptions to that.
  locality :group {
    hostWaitMs @9 :UInt64 = 1000;
    rackWaitMs @10 :UInt64 = 1000;
    hostOffers @11 :Int64 = -1;  # If set, waits are counted as Hadoop counts them.
    rackOffers @12 :Int64 = -1;
  }
  preemption @13 :Preemption;
  userCaps @14 :List(UserCap);
  halfLifeMs @16 :UInt64 = 604800000;  # Of past use. Zero: it is not remembered.
  backfill :group {
    maxDelayMs @17 :UInt64 = 600000;  # The longest work that borrows while a start is unknown.
    yieldForMs @18 :Int64 = 3600000;  # How long a reservation past its due yields to other queues.
  }
  masterLabel @19 :Text;       # For managed masters that name none, before their queue's default.
  lentLabels @20 :List(Text);  # Work with no label may borrow these nodes while they are idle.
  lendsToMasters @21 :Bool;    # Masters may, too.
  # For queues made on demand. A path is a configured parent's, with ".*" for each level below it,
  # and may come twice: for leaves, and with `isParent` for parents.
  templates @22 :List(Queue);
  enforcedLabels @23 :List(Text);  # An application has all its containers on one of these, or none.
  tagPriorities @24 :List(TagPriority);
}

struct TagPriority {
  # What is submitted with this tag gets this priority, whatever it asked for.

  tag @0 :Text;
  queue @1 :Text;  # It holds in this queue and those below. Empty: the root.
  priority @2 :Int32;
}

struct UserCap {
  # The most of one resource that a user may hold, over all queues and labels together.

  user @0 :Text;      # Empty: everyone who has no cap of their own on this resource.
  resource @1 :Text;  # "cores", "memory" or a name.
  amount @2 :Int64;   # In the units of Resources. Negative: no cap.
}

struct Preemption {
  enabled @0 :Bool = true;
  graceMs @1 :UInt64 = 15000;
  intervalMs @2 :UInt64 = 200;
  tolerance @3 :Float64;           # A queue this far over its guarantee pays nothing.
  roundLimit @4 :Float64 = 1;      # Of the cluster, in one round.
  pace @5 :Float64 = 1;            # Of what a queue owes, in one round.
  minUtilisation @6 :Float64;
  defragment @7 :Bool = true;      # Go below ideal shares, though not guarantees, to clear a node.
  balanceParents @8 :Bool;         # Parents contend for what nobody is guaranteed, too.
}

struct Portion {
  resource @0 :Text;  # "cores", "memory" or a name. Empty: every other.
  union {
    percent @1 :Float64;  # Of the parent's.
    percentOfCluster @2 :Float64;
    weight @3 :Float64;
    amount @4 :Int64;  # In the units of Resources.
  }
}

struct Bounds {
  label @0 :Text;
  guarantee @1 :List(Portion);
  max @2 :List(Portion);
  minShare @3 :List(Portion);
  minShareRaisesMax @4 :Bool;  # Where `minShare` is the larger. Otherwise `max` lowers it.
  ownMasterShare @5 :Bool;     # On this label, `masterShare` stands in for the queue's.
  masterShare @6 :Float64;
}

struct UserValue {
  user @0 :Text;
  value @1 :Float64;
}

enum Order {
  fifo @0;  # Among a parent's children: by use over guarantee.
  fair @1;  # By memory in use.
  drf @2;   # By the largest share of any resource.
  users @3;  # In a leaf: the user who has had least, and then their oldest application.
}

struct Queue {
  path @0 :Text;  # Without "root."; the root's is empty.
  isParent @1 :Bool;
  bounds @2 :List(Bounds);  # The first is for unlabelled nodes, and for labels not listed.
  priority @3 :Int32;
  shareBy @4 :Order;        # Among its children.
  submit @5 :List(Text);    # Users, "@group" or "*". Absent: it adds no rule.
  admins @6 :List(Text);
  maxRunningApps @7 :Int64 = -1;
  perUser @8 :Bool;
  autoCreate @9 :Bool;
  childMax @10 :List(Portion);  # For children made on demand.
  childMaxRunningApps @11 :Int64 = -1;

  # The rest pass down to children that do not set their own.
  stopped @12 :Bool;
  order @13 :Order;         # Among a leaf's applications.
  pack @14 :Bool;
  labels @15 :List(Text);   # Absent: any.
  defaultLabel @16 :Text;
  minUserShare @17 :Float64 = 1;
  userLimitFactor @18 :Float64 = -1;
  userWeights @19 :List(UserValue);
  maxApps @20 :Int64 = -1;
  maxAppsPerUser @21 :Int64 = -1;
  masterShare @22 :Float64 = 0.5;
  largest @23 :Model.Resources;  # A zero dimension: no limit.
  preemptable @24 :Bool = true;
  reclaimAfterMs @25 :Int64;
  reclaimMinShareAfterMs @26 :Int64;
  reclaimUpTo @27 :Float64 = 1;  # Of its share.
  maxTimeLimitMs @28 :UInt64;    # Zero: none.
  maxGraceMs @29 :UInt64 = 300000;
  defaultTimeLimitMs @30 :UInt64; # For work that names no limit. Zero: `maxTimeLimitMs`.
  priorityUsers @31 :List(Text);  # Whose priority passes other users' work, besides admins'.
  maxPriority @32 :Int32 = 1000000;  # A higher priority counts as this against other users.
  weighHistory @33 :Bool;  # Its children are ranked by past use too. This does not pass down.
  preemptUsers @34 :Bool;  # A leaf's users take their shares back from each other.
  maxLifetimeMs @35 :UInt64;      # Of an application, from its submission. Zero: none.
  defaultLifetimeMs @36 :UInt64;  # For one that names none. Zero: `maxLifetimeMs`.
  preemptByPriority @37 :Bool;  # A leaf's work takes space from its work of a lower precedence.
  defaultPriority @38 :Int32;   # For work that is submitted with a priority of zero.
  autoCreateDepth @39 :UInt32 = 1;  # How many levels of queues may be made on demand below it.
  maxChildren @40 :Int64 = -1;      # No child is made while this many are in use.
  weighSize @41 :Bool;  # Under `fair` and `drf`, an application that wants more weighs more.
  maxIdleMs @42 :UInt64;  # A terminal with no input or output for so long is ended. Zero: never.
}

struct Mapping {
  user @0 :Text;   # Empty: anyone. Likewise `group`.
  group @1 :Text;
  queue @2 :Text;  # May hold {requested}, {user}, {primary_group} and {secondary_group}.
  create @3 :Bool;
  reject @4 :Bool;
  name @5 :Text;  # The application's. Absent: any. `queue` may also hold {name} and {default}.
  setsDefault @6 :Bool;  # It places nothing: `queue` becomes the default queue for later rules.
  mustExist @7 :MustExist;
  otherwise @8 :Otherwise;  # If it matches, but `queue` leads to no leaf.

  enum MustExist {
    nothing @0;
    parent @1;  # The leaf's parent is not made on demand.
    leaf @2;    # Nor is the leaf, though one that is in use will do.
  }

  enum Otherwise {
    next @0;
    useDefault @1;
    reject @2;
  }
}
