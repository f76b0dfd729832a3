# What users have held and used, by day. Days are UTC, and are counted from 1970.
@0xd3b1f6a07c52e94b;
$import "/capnp/c++.capnp".namespace("heddle::wire");

struct HeldTime {
  # Containers' sizes times milliseconds. Whole numbers, so that sums are exact in any order.

  milliCoreMs @0 :UInt64;
  mibMs @1 :UInt64;
  gpuMs @2 :UInt64;
}

struct DailyUsage {
  # One user's, in one queue, on one day.

  day @0 :UInt32;
  user @1 :Text;
  queue @2 :Text;
  held @3 :HeldTime;
  running @4 :HeldTime;    # Of that, by containers that have not ended. It is never stored.
  preempted @5 :HeldTime;  # Of that, by containers that were preempted.
  usedCpuMicros @6 :UInt64;
  usedMibMs @7 :UInt64;
  measuredMilliCoreMs @8 :UInt64;  # What was held by the containers whose use is known.
  measuredMibMs @9 :UInt64;
  containers @10 :UInt64;          # That ended on this day, in this queue.
  preemptions @11 :UInt64;         # Of those.
}

struct UsageState {
  pastRows @0 :UInt64;    # Under `past/usage/`.
  keptSince @1 :UInt32;   # Rows of earlier days have been dropped.
  uncounted @2 :Text;     # The key from which the history may hold ends that are in no total.
}

struct QueueStay {
  # An application was in this queue until it was moved.

  queue @0 :Text;
  until @1 :UInt64;
}

struct ListUsage {
  fromDay @0 :UInt32;
  untilDay @1 :UInt32;  # The first that is not wanted. Zero: none.
  user @2 :Text;        # Empty: all.
  queue @3 :Text;       # It, and those beneath it. Empty: all.
  from @4 :Text;        # The `next` of the page before.
}

struct UsagePage {
  rows @0 :List(DailyUsage);  # By day. It may be empty though there are more.
  next @1 :Text;              # Empty if there are no more.
  keptSince @2 :UInt32;       # As in UsageState.
  isCounting @3 :Bool;        # Some of an older version's history is not yet in the totals.
}
