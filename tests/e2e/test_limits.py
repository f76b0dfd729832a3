"""What a container may use, under whichever cgroups this machine has and with none."""
import os
import pathlib
import re
import signal
import sys

import pytest

from harness import await_exit, cgroup_of, finish, is_alive, kill9, read_proc, until

MIB = 2**20


@pytest.fixture(params=["cgroups", "watching"])
def node(request):
    if request.param == "cgroups":
        cluster = request.getfixturevalue("idle")
    else:
        cluster = request.getfixturevalue("shared" if os.geteuid() == 0 else "idle")
        cluster.user = 1 if os.geteuid() == 0 else None
    cluster.up(config="[node]\nprocesses = 40")
    cluster.limits = cluster.json("nodes")[0]["limits"]
    if (cluster.limits == "watching") != (request.param == "watching"):
        assert "HEDDLE_EXPECT_LIMITS" not in os.environ
        pytest.skip(f"this machine's nodes use {cluster.limits}")
    return cluster


with_cgroups = pytest.mark.parametrize("node", ["cgroups"], indirect=True)


def python(code):
    return ["--", sys.executable, "-Sc", code]


def container(cluster, app=1):
    return cluster.json("status", app, "--containers")["containers"][-1]


@with_cgroups
def test_nodes_names_the_method(node):
    assert node.limits == os.environ.get("HEDDLE_EXPECT_LIMITS", node.limits)
    assert node.limits in ("cgroup_v1", "cgroup_v2") and node.limits in node.ok("nodes")


def test_a_memory_kill_names_the_limit_and_the_remedy(node):
    result = node.call("run", "--memory", "64M",
                       *python("import signal; x = b'x' * (100 << 20); signal.pause()"))
    assert result.returncode == 137
    assert "killed: used " in result.stderr
    assert " MiB of its 64 MiB limit; raise --memory" in result.stderr
    ended = container(node)
    assert ended["exit"]["reason"] == "out_of_memory"
    assert ended["usage"]["peak_memory_bytes"] >= 64 * MIB
    node.ok("run", "--memory", "64M", "--", "true")


def test_children_count_together_and_a_parent_cannot_hide_their_kill(node):
    hog = f"{sys.executable} -Sc 'import signal; x = b\"x\" * (40 << 20); signal.pause()'"
    result = node.call("run", "--memory", "64M", "--", "sh", "-c", f"{hog} & {hog} & wait; exit 0")
    assert result.returncode == 137 and "raise --memory" in result.stderr


def test_address_space_shared_pages_and_cached_files_are_not_held_against_it(node):
    looked = node.fifo("looked")
    app = node.detach("--memory", "96M", *python(f"""
import mmap, os
space = mmap.mmap(-1, 64 << 30, mmap.MAP_PRIVATE, mmap.PROT_READ)
shared = b'x' * (40 << 20)
for _ in range(2):
    os.fork()
open('{looked}', 'rb', 0).read(1)"""))
    until(lambda: (container(node)["usage"] or {}).get("memory_bytes", 0) > 40 * MIB)
    looked.release(4)
    node.ok("wait", app)


def test_usage_is_shown_live_and_recorded(node):
    gate = node.fifo("gate")
    app = node.detach(*python(f"""
import time
x = b'x' * (100 << 20)
while time.process_time() < 0.5: pass
open('{gate}').readline()"""))

    def busy():
        usage = container(node)["usage"]
        return usage and usage["memory_bytes"] > 100 * MIB and usage["cpu_seconds"] >= 0.45
    until(busy)
    assert " MiB of 1 GiB" in node.ok("status", app, "--containers")
    gate.release()
    node.ok("wait", app)
    large = container(node)["usage"]
    assert 100 * MIB < large["peak_memory_bytes"] < 130 * MIB and large["cpu_seconds"] >= 0.5
    assert large["memory_bytes"] is None

    node.ok("run", "--array", "1-6", "--", "true")
    for small in node.json("status", 2, "--containers")["containers"]:
        assert 0 < small["usage"]["peak_memory_bytes"] < 20 * MIB
        assert 0 < small["usage"]["cpu_seconds"] < large["cpu_seconds"] / 2


def test_a_containers_figures_are_never_an_earlier_ones(node):
    def usage(*command):
        app = node.detach("--", *command)
        node.ok("wait", app)
        return container(node, app)["usage"]
    large = usage("dd", "if=/dev/zero", "of=/dev/null", "bs=2500K", "count=2000")
    usage("true", *["x" * 100_000] * 9)  # This one makes its shepherd grow.
    small = usage("true")
    assert 0 < small["peak_memory_bytes"] < 1.5 * MIB
    assert small["cpu_seconds"] < large["cpu_seconds"] / 2


def test_a_short_burst_is_in_the_peak(node):
    node.ok("run", *python("x = b'x' * (60 << 20)"))
    assert 60 * MIB < container(node)["usage"]["peak_memory_bytes"] < 80 * MIB


@with_cgroups
def test_writing_a_large_file_is_not_using_memory(node):
    node.ok("run", "--memory", "64M", "--", "dd", "if=/dev/zero", "of=large", "bs=1M", "count=150",
            "oflag=dsync")
    assert container(node)["usage"]["peak_memory_bytes"] < 32 * MIB


def test_a_fetch_command_is_held_to_limits_too(idle):
    fork = "for n in $(seq 60); do sleep 600 & done; wait"
    cluster = idle.up(config=f'[node]\nprocesses = 40\nfetch.many = ["sh", "-c", "{fork}"]')
    result = cluster.call("run", "--file", "many:/x", "--", "true")
    assert result.returncode != 0 and re.search("Cannot fork|node.processes", result.stderr)


def test_the_number_of_processes_is_limited(node):
    result = node.call("run", "--", "sh", "-c", "for n in $(seq 60); do sleep 600 & done; wait")
    assert result.returncode != 0 and "limit of 40" in result.stderr
    assert "node.processes" in result.stderr
    node.ok("run", "--", "sh", "-c", "true & true & wait")


@pytest.mark.parametrize("capped", [False, True])
def test_cores_are_a_weight_and_a_cap_only_if_asked(idle, capped):
    cluster = idle.up(config=f"[node]\ncap_cores = {str(capped).lower()}")
    limits = cluster.json("nodes")[0]["limits"]
    if limits == "watching":
        pytest.skip("this machine's nodes have no cgroups")
    pids = cluster.fifo("pids")
    cluster.detach("--cores", "0.25", "--", "sh", "-c", f"echo $$ >{pids}; sleep 600")
    folder = cgroup_of("cpu", pids.read())
    expected = {
        "cgroup_v1": {"cpu.shares": "256", "cpu.cfs_quota_us": "25000" if capped else "-1"},
        "cgroup_v2": {"cpu.weight": "25", "cpu.max": "25000 100000" if capped else "max 100000"},
    }[limits]
    assert {name: (folder / name).read_text().strip() for name in expected} == expected


@with_cgroups
def test_a_nodes_default_size_is_what_its_cgroup_and_affinity_allow(node):
    inner = f"""export HEDDLE_HOME=$TMPDIR/home
        taskset -c {min(os.sched_getaffinity(0))} heddle up; heddle down"""
    result = node.call("run", "--memory", "300M", "--", "sh", "-c", inner)
    assert "1 node with 1 core and 300 MiB" in result.stderr


ESCAPES = """trap '' TERM
sleep 600 & echo $!
setsid sleep 600 & echo $!
(env -i setsid sh -c 'sleep 600 & echo $!' &)
"""


def test_no_child_outlives_its_container(node):
    pids = node.fifo("pids")
    app = node.detach("--", "sh", "-c", f"exec >{pids}\n{ESCAPES} sleep 600")
    escaped = [pids.read() for _ in range(3)]
    assert all(map(is_alive, escaped))
    node.ok("kill", app)
    assert not any(map(is_alive, escaped))


@with_cgroups
def test_nothing_is_left_even_if_keeper_and_shepherd_die_together(node):
    pids = node.fifo("pids")
    node.detach("--", "sh", "-c", f"exec >{pids}; echo $PPID; echo $TMPDIR\n{ESCAPES} sleep 600")
    shepherd, folder, *escaped = (pids.read() for _ in range(5))
    cgroup = cgroup_of("memory", escaped[-1])
    os.kill(int(shepherd), signal.SIGSTOP)
    kill9(node.pid("node-1"), node.keeper("node-1"), int(shepherd))
    node.ok("down")
    assert not any(map(is_alive, escaped))
    assert not cgroup.parent.exists() and not os.path.exists(folder)


@with_cgroups
def test_many_tasks_leave_no_cgroup_folder_or_descriptor(node):
    def descriptors():
        return len(os.listdir(f"/proc/{node.keeper('node-1')}/fd"))
    pids = node.fifo("pids")
    node.detach("--", "sh", "-c", f"echo $$ >{pids}; sleep 600")
    above = cgroup_of("memory", pids.read()).parent
    before = descriptors()
    node.ok("kill", 1)
    shepherds = node.ok("run", "--array", "1-50", "--", "sh", "-c",
                        "mkdir -p $TMPDIR/a/b; chmod 0 $TMPDIR/a; echo $PPID").split()
    for pid in set(shepherds):
        await_exit(pid)
    assert not [path for path in above.iterdir() if path.is_dir()]
    assert os.listdir(node.home / "work/node-1") == []
    until(lambda: node.ok("nodes") and descriptors() < before)
    node.ok("down")
    assert not above.exists()


def test_a_process_that_cannot_be_killed_is_named_and_keeps_its_room(idle):
    own = cgroup_of("freezer")
    if not own or not os.access(own, os.W_OK) or (own / "cgroup.controllers").exists():
        pytest.skip("only v1's freezer holds a process against SIGKILL")
    cluster = idle.up(cores=1, config='[timeouts]\nstop = "1s"')
    pids = cluster.fifo("pids")
    app = cluster.detach("--", "sh", "-c", f"echo $$ >{pids}; exec sleep 600")
    pid = pids.read()
    until(lambda: read_proc(pid, "comm") == b"sleep\n")
    freezer = pathlib.Path(own, cluster.folder.name)
    freezer.mkdir()
    try:
        (freezer / "cgroup.procs").write_text(pid)
        (freezer / "freezer.state").write_text("FROZEN")
        kill = cluster.start("kill", app)
        assert f"process {pid} (sleep) cannot be killed" in kill.stderr.readline()
        kill9(cluster.pid("manager"), cluster.pid("node-1"))
        cluster.ok("up")
        waiting = cluster.detach("--", "true")
        assert f"process {pid} (sleep)" in cluster.json("nodes")[0]["note"]
        until(lambda: cluster.json("why", waiting)["cause"] == "no_room")
    finally:
        (freezer / "freezer.state").write_text("THAWED")
        cluster.call("kill", app)
        await_exit(pid)
        freezer.rmdir()
    assert finish(kill).returncode == 0
    cluster.ok("wait", waiting)
    assert cluster.json("nodes")[0]["note"] == ""


@pytest.mark.parametrize("start, limits", [("exec heddle up --nodes 3", "cgroup_v2"),
                                           ("heddle up --nodes 3; true", "watching")])
def test_a_user_gets_cgroups_in_one_that_is_theirs_alone(shared, start, limits):
    own = cgroup_of("memory")
    if own != pathlib.Path("/sys/fs/cgroup"):
        pytest.skip("this needs the root of cgroup v2")
    (own / "cgroup.subtree_control").write_text("+memory +cpu +pids")
    scope = own / shared.folder.name
    scope.mkdir()
    for name in ("", "cgroup.procs", "cgroup.subtree_control"):
        os.chown(scope / name, 1, 1)
    enter = f"echo $$ >{scope}/cgroup.procs; exec setpriv --reuid 1 --clear-groups sh -c '{start}'"
    assert finish(shared.spawn("sh", "-c", enter)).returncode == 0
    shared.user = 1
    assert [node["limits"] for node in shared.json("nodes")] == [limits] * 3
    hog = python("import signal; x = b'x' * (100 << 20); signal.pause()")
    assert "raise --memory" in shared.call("run", "--memory", "64M", *hog).stderr
    shared.ok("down")
    left = [path for path in scope.iterdir() if path.is_dir()]
    assert [path.name for path in left] in ([], ["heddle-daemons"])
    for path in (*left, scope):
        path.rmdir()
