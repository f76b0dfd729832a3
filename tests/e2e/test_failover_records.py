"""What a cluster remembers of its users, plans and nodes outlives its leader, on real etcd."""
import pwd
import re
import signal

import pytest

from harness import until
from hosts import Etcd, Host
from test_failover import Pair
from test_usage import sum_over_containers

ALICE, BOB = pwd.getpwnam("daemon"), pwd.getpwnam("bin")


def join_as_old(manager, home):
    token = manager.ok("admin", "join-token").strip()
    node = Host(manager.cluster, home).serve("heddle", "node", "--name", "old", "--join", token)
    until(lambda: states(manager).get("old") == "running")
    return node


def states(manager):
    return {node["name"]: node["state"] for node in manager.json("nodes")}


def users(manager):
    return {user["name"]: user for user in manager.json("queues")[1]["users"]}


def test_usage_past_use_the_calendar_and_a_removal_outlive_the_leader(shared):
    etcd = Etcd(shared)
    pair = Pair(shared, etcd)
    for manager in pair.managers:
        manager.config.write_text(manager.config.read_text() + '\n[scheduling]\nhalf_life = "1d"')
    first, second = pair.start("--memory", "64G", "--gpus", 1)
    old = join_as_old(first, "old")
    first.ok("admin", "drain", "old", "--reason", "sold", "--wait")
    first.ok("admin", "drain", "far", "old", "--at", "+2d", "--for", "4h", "--reason", "new disks")
    first.ok("admin", "reserve", "--user", BOB.pw_name, "--cores", 2, "--at", "+3d", "--for", "1h")
    first.ok("admin", "cancel", first.ok("admin", "drain", "far", "--at", "+4d").strip())
    first.ok("admin", "remove", "old")
    old.stop()
    calendar = first.json("calendar")
    assert [entry["nodes"] for entry in calendar] == [["far"], ["far"]]

    told, gate = shared.fifo("told"), shared.fifo("gate")
    whole = ["run", "--cores", 4]
    first.ok(*whole, "--gpus", 1, "--array", "1-3", "--", "sleep", 0.1, user=ALICE.pw_uid)
    running = first.ok(*whole, "--detach", "--", "sh", "-c", f"echo >{told}; read _ <{gate}",
                       user=BOB.pw_uid).strip()
    told.read()
    waiting = first.ok(*whole, "--detach", "--", "true", user=ALICE.pw_uid).strip()
    # Bob began after Alice had ended, so whatever stores his past use stores all of hers.
    until(lambda: re.search(rf"past-use/[^\0]*/{BOB.pw_name}\0".encode(), etcd.stored()))
    of_alice = ["usage", "--user", ALICE.pw_name, "--by", "day,queue"]
    usage, past = first.json(*of_alice), users(first)[ALICE.pw_name]["past_percent"]
    held = first.json("usage", "--user", BOB.pw_name)[0]["running_core_seconds"]
    assert sum(row["containers"] for row in usage) == 3 and past > 0

    first.stop(signal.SIGKILL)
    assert second.json("info")["leader"] == pair.addresses[1]
    until(lambda: states(second) == {"far": "running"} and ALICE.pw_name in users(second))
    assert second.json(*of_alice) == usage
    assert second.json("usage", "--user", BOB.pw_name)[0]["running_core_seconds"] > held
    # Growth of under a hundredth is not stored, and the rest has decayed a little.
    assert 0.985 * past < users(second)[ALICE.pw_name]["past_percent"] < past
    assert second.json("calendar") == calendar
    assert second.ok("admin", "drain", "far", "--at", "+4d") == "4\n"
    assert "removed already" in second.refused("admin", "remove", "old")

    gate.release()
    second.ok("wait", running, waiting)
    sums, rows = sum_over_containers(second), second.json("usage", "--by", "user")
    assert {row["user"]: row["containers"] for row in rows} == {ALICE.pw_name: 4, BOB.pw_name: 1}
    for row in rows:
        right = sums[row["user"]]
        assert {name: row[name] for name in right} == pytest.approx(dict(right), abs=1e-7)
    trial = second.call("run", "--dry-run", "--time-limit", "5d", "--", "true")
    assert "calendar entry 1" in trial.stdout + trial.stderr
    join_as_old(second, "new")
