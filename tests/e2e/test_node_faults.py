"""Disks and shepherds that fail under running work."""
import os
import pathlib
import signal

import pytest

from harness import await_exit, finish, is_alive, kill9, read_proc, until

# One round of checks at the start, so that only a container can find a fault.
UNCHECKED = '[node]\ncheck_interval = "1h"\nhealth_script = "true"\nmin_free_disk = "2M"'
RUNS_BEFORE_BLAME = 5


def states(cluster):
    return [node["state"] for node in cluster.json("nodes")]


def exits(cluster, app):
    return [each["exit"] for each in cluster.json("status", app, "--containers")["containers"]]


@pytest.fixture
def small_disk(shared):
    """Starts nodes, of which the first has a folder on a disk of 8 MiB, and returns that folder."""
    def up(folder, nodes=3):
        path = shared.home / folder
        script = f"""mkdir -p {path}; mount -t tmpfs -o size=8M disk {path}
            heddle up --nodes {nodes} --cores 2 --memory 2G --config $0"""
        config = shared.write("heddle.toml", UNCHECKED)
        started = finish(shared.spawn("unshare", "--mount", "sh", "-ec", script, config))
        assert started.returncode == 0, started.stderr
        until(lambda: states(shared) == ["running"] * nodes)
        return pathlib.Path(f"/proc/{shared.pid('manager')}/root{path}")
    return up


def beside_the_disk(cluster, *command):
    inside = ["nsenter", "--mount", "--target", cluster.pid("manager")]
    assert finish(cluster.spawn(*inside, *command)).returncode == 0


def fill(folder):
    disk = os.statvfs(folder)
    (folder / "filler").write_bytes(bytes(disk.f_bavail * disk.f_frsize))


LOGS, WORK = "nodes/node-1/logs", "work/node-1"


@pytest.mark.parametrize("folder, options, script", [
    (LOGS, [], "echo ok"),
    (LOGS, [], "echo ok; echo more >&2; [ $HEDDLE_NODE != node-1 ] || sleep 600"),
    (WORK, [], "echo ok >$TMPDIR/f && cat $TMPDIR/f"),
    (WORK, ["--file", "data"], "cat data"),
])
def test_a_full_disk_closes_its_node_and_uses_no_retry(shared, small_disk, folder, options, script):
    fill(small_disk(folder))
    shared.write("data", "ok\n")
    assert shared.ok("run", "--array", "1-18", *options, "--", "sh", "-c", script) == "ok\n" * 18
    assert states(shared) == ["unhealthy", "running", "running"]
    assert folder in shared.json("nodes")[0]["note"]
    assert {end["reason"] for end in exits(shared, 1)} == {"exited", "node_failed"}


def test_a_log_disk_that_fails_closes_its_node(shared, small_disk):
    small_disk(LOGS)
    beside_the_disk(shared, "mount", "-o", "remount,ro", shared.home / LOGS)
    assert shared.ok("run", "--array", "1-12", "--", "echo", "ok") == "ok\n" * 12
    assert "Read-only file system" in shared.json("nodes")[0]["note"]


def test_an_archive_that_one_node_has_no_room_for_is_unpacked_elsewhere(shared, small_disk):
    small_disk(WORK)
    shared.write("zeros", bytes(9 << 20))
    assert finish(shared.spawn("tar", "czf", "a.tgz", "zeros")).returncode == 0
    shared.ok("run", "--array", "1-6", "--archive", "a.tgz", "--", "test", "-s", "zeros")


def test_cached_files_give_way_to_one_that_needs_their_room(shared, small_disk):
    small_disk(WORK, nodes=1)
    for name in "abc":
        shared.ok("run", "--file", shared.write(name, name * (3 << 20)), "--", "test", "-s", name)


def test_a_task_that_fills_the_work_disk_itself_has_failed(shared, small_disk):
    small_disk(WORK, nodes=1)
    result = shared.call("run", "--", "sh", "-c", "head -c 9M /dev/zero >$TMPDIR/f || exit 7")
    # It may fail before it is first measured.
    assert (result.returncode, "it had filled the disk" in result.stderr,
            "raise --disk" in result.stderr) in [(7, True, False), (137, False, True)]
    assert len(exits(shared, 1)) == 1 and states(shared) == ["running"]


def test_a_task_that_fills_the_log_disk_every_time_fails_in_the_end(shared, small_disk):
    logs = small_disk(LOGS, nodes=1)
    # A log that grows is trimmed, so it fills the disk in another way.
    app = shared.detach("--", "sh", "-c", f"cat /dev/zero >{shared.home / LOGS}/filler; echo full")
    for runs in range(1, RUNS_BEFORE_BLAME):
        until(lambda: len([end for end in exits(shared, app) if end]) == runs)
        assert states(shared) == ["unhealthy"]
        for log in logs.iterdir():
            log.unlink()
        kill9(shared.pid("node-1"))  # A new agent has the disks checked.
        beside_the_disk(shared, "heddle", "up")
    result = shared.call("wait", app)
    assert result.returncode == 1 and "No space left on device" in result.stderr
    assert exits(shared, app)[-1]["reason"] == "output_lost"


@pytest.mark.parametrize("blow", [signal.SIGKILL, signal.SIGSTOP])
def test_a_task_whose_shepherd_dies_or_hangs_runs_elsewhere(idle, blow):
    cluster = idle.up(nodes=3, config=UNCHECKED)
    told, gate = cluster.fifo("told"), cluster.fifo("gate")
    app = cluster.detach("--", "sh", "-c", f"""echo out; echo err >&2; touch $TMPDIR/f
        echo $HEDDLE_NODE $PPID $$ $HEDDLE_CONTAINER_ID $TMPDIR >{told}; read _ <{gate}""")
    node, shepherd, task, container, folder = told.read().split()
    until(lambda: cluster.call("logs", app).stderr == "err\n")
    os.kill(int(shepherd), blow)
    assert told.read().split()[0] != node
    assert not is_alive(shepherd) and not is_alive(task)
    assert {each["name"]: each["state"] for each in cluster.json("nodes")}[node] == "quarantined"
    gate.release()
    cluster.ok("wait", app)
    assert [end["reason"] for end in exits(cluster, app)] == ["node_failed", "exited"]
    first = cluster.call("logs", app, "--container", container)
    assert (first.returncode, first.stdout, first.stderr) == (0, "out\n", "err\n")
    until(lambda: cluster.ok("nodes") and not os.path.exists(folder))


@pytest.mark.parametrize("nodes", [1, 3])
def test_a_task_that_kills_its_shepherd_fails_in_the_end_and_keeps_its_output(idle, nodes):
    cluster = idle.up(nodes=nodes)
    saved = f"{cluster.home}/nodes/$HEDDLE_NODE/logs/$HEDDLE_CONTAINER_ID.*.out"
    app = cluster.detach("--", "sh", "-c", f"""echo last words
        until [ -s {saved} ]; do :; done; kill -9 $PPID; sleep 600""")
    result = cluster.call("wait", app)
    assert result.returncode == 137 and "counts as its own failure" in result.stderr
    assert len(exits(cluster, app)) == RUNS_BEFORE_BLAME
    assert cluster.ok("logs", app).endswith("last words\n")
    assert states(cluster).count("quarantined") == min(1, nodes - 1)


def test_a_task_of_a_batch_that_fails_by_killing_its_shepherd_is_named(idle):
    result = idle.up().call("run", "--array", "1-2", "--", "sh", "-c",
                            "[ $HEDDLE_TASK_INDEX = 1 ] || { kill -9 $PPID; sleep 600; }")
    assert result.returncode != 0
    assert result.stderr.startswith("heddle: task 2 was killed: the shepherd")


def test_an_idle_shepherd_that_was_stopped_does_not_hold_up_the_end(idle):
    cluster = idle.up()
    shepherd = int(cluster.ok("run", "--", "sh", "-c", "echo $PPID"))
    os.kill(shepherd, signal.SIGSTOP)
    keeper = cluster.keeper("node-1")
    os.kill(keeper, signal.SIGTERM)
    await_exit(keeper)
    assert not is_alive(shepherd)


def test_down_leaves_no_keeper_that_was_just_starting(idle):
    cluster = idle.up()
    agent = cluster.pid("node-1")
    kill9(cluster.keeper("node-1"))

    def new_keepers():
        children = read_proc(agent, f"task/{agent}/children").split()
        return [int(pid) for pid in children if b"\0keeper\0" in read_proc(int(pid), "cmdline")]

    until(new_keepers)
    keeper, = new_keepers()
    os.kill(keeper, signal.SIGSTOP)  # Nearly always before it has taken its pid file.
    try:
        cluster.ok("down")
        await_exit(keeper)
    finally:
        if is_alive(keeper):
            kill9(keeper)
