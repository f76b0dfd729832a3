import os
import random
import signal

import pytest

from harness import await_exit, finish, is_alive, kill9, read_proc, until


def parent_of(pid):
    return int(read_proc(pid, "stat").rpartition(b")")[2].split()[1])


def test_a_thousand_tasks_take_effect_once_through_twenty_kills(cluster):
    effects, permits = cluster.fifo("effects"), cluster.fifo("permits")
    script = f"read _ <{permits}; echo $HEDDLE_TASK_INDEX | tee {effects}"
    run = cluster.start("run", "--array", "1-1000", "--", "sh", "-c", script)
    chance = random.Random(1)
    seen = []
    for round_ in range(1, 21):
        permits.release(50)  # Each kill lands somewhere among these fifty tasks.
        while len(seen) < 50 * round_ - chance.randint(10, 45):
            seen.append(int(effects.read()))
        kill9(cluster.pid(chance.choice(["manager", "manager", "node-1", "node-2", "node-3"])))
        cluster.ok("up")
    result = finish(run)
    assert (result.returncode, result.stdout.split()) == (0, [str(n) for n in range(1, 1001)])
    seen += [int(effects.read()) for _ in range(1000 - len(seen))]
    assert sorted(seen) == list(range(1, 1001))
    assert len({c["id"] for c in cluster.json("status", 1, "--containers")["containers"]
                if c["exit"]["reason"] == "exited"}) == 1000


@pytest.mark.parametrize("victim", ["manager", "node-1"])
def test_run_wait_and_logs_ride_through_a_kill(idle, victim):
    cluster = idle.up()
    go, pid = cluster.fifo("go"), cluster.fifo("pid")
    run = cluster.start("run", "--", "sh", "-c",
                        f"echo before; echo $$ >{pid}; read _ <{go}; echo during; exit 42")
    task = pid.read()
    logs = cluster.start("logs", "-f", 1)
    assert run.stdout.readline() == logs.stdout.readline() == "before\n"
    kill9(cluster.pid(victim))
    assert is_alive(task)
    go.release()
    await_exit(task)
    cluster.ok("up")
    assert (finish(run).stdout, run.returncode) == ("during\n", 42)
    assert finish(logs).stdout == "during\n"
    assert cluster.call("wait", 1).returncode == 42


@pytest.mark.parametrize("everything", [False, True])
def test_a_dead_keeper_leaves_nothing_and_its_task_runs_again(idle, everything):
    cluster = idle.up()
    go, pids = cluster.fifo("go"), cluster.fifo("pids")
    run = cluster.start("run", "--", "sh", "-c",
                        f"echo one; setsid sleep 600 & echo $$ $! >{pids}; read _ <{go}; echo two")
    tree = pids.read().split()
    assert run.stdout.readline() == "one\n"
    victims = [cluster.keeper("node-1")]
    if everything:
        victims += [cluster.pid("node-1"), parent_of(tree[0])]
        for victim in victims:
            os.kill(victim, signal.SIGSTOP)
    kill9(*victims)
    cluster.ok("up")
    pids.read()
    assert not any(map(is_alive, tree))
    go.release()
    assert (finish(run).stdout, run.returncode) == ("two\n", 0)
    reasons = [c["exit"]["reason"] for c in cluster.json("status", 1, "--containers")["containers"]]
    assert reasons == ["lost", "exited"]


def test_a_frozen_node_is_lost_and_its_stale_task_dies_when_it_returns(idle):
    cluster = idle.up(nodes=2, config='[timeouts]\nnode = "2s"')
    go, started = cluster.fifo("go"), cluster.fifo("started")
    run = cluster.start("run", "--", "sh", "-c",
                        f"echo $HEDDLE_NODE; echo $$ $HEDDLE_NODE >{started}; read _ <{go}")
    stale, node = started.read().split()
    assert run.stdout.readline() == node + "\n"
    os.kill(cluster.pid(node), signal.SIGSTOP)
    _, other = started.read().split()
    states = {n["name"]: n["state"] for n in cluster.json("nodes")}
    assert states == {node: "lost", other: "running"}
    os.kill(cluster.pid(node), signal.SIGCONT)
    await_exit(stale)
    go.release()
    result = finish(run)
    assert result.stdout == other + "\n" and "the run that counts follows" in result.stderr
    assert cluster.ok("logs", 1) == other + "\n"
    until(lambda: all(n["state"] == "running" for n in cluster.json("nodes")))


def test_a_node_whose_keeper_is_frozen_takes_no_work_until_it_thaws(idle):
    cluster = idle.up()
    os.kill(cluster.keeper("node-1"), signal.SIGSTOP)
    until(lambda: cluster.json("nodes")[0]["state"] == "suspect")
    os.kill(cluster.keeper("node-1"), signal.SIGCONT)
    cluster.ok("run", "--", "true")


def test_a_frozen_manager_is_named_and_ridden_through(idle):
    cluster = idle.up()
    go = cluster.fifo("go")
    run = cluster.start("run", "--", "sh", "-c", f"echo before; read _ <{go}")
    run.stdout.readline()
    os.kill(cluster.pid("manager"), signal.SIGSTOP)
    assert "is not answering" in cluster.refused("apps")
    assert "the manager is away" in run.stderr.readline()
    os.kill(cluster.pid("manager"), signal.SIGCONT)
    go.release()
    assert finish(run).returncode == 0


def test_a_failing_master_gets_its_attempts(cluster):
    result = cluster.call("submit", "--attempts", 3, "--", "sh", "-c", "echo try; exit 5")
    assert (result.returncode, result.stdout) == (1, "try\n" * 3)
    assert "attempt 3 failed: the master exited with status 5" in result.stderr
