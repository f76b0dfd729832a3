"""Holding, updating and killing what has been submitted."""
import os
import pty
import pwd

from harness import finish, kill9, until


def states(cluster):
    return {app["number"]: app["state"] for app in cluster.json("apps")}


def test_a_batch_is_held_resized_and_cancelled_in_part_across_a_crash(idle):
    cluster = idle.up()
    told, gate = cluster.fifo("told"), cluster.fifo("gate")
    lines = cluster.write("lines", "".join(f"in{number}\n" for number in range(1, 3001)))
    script = f'echo $1 $HEDDLE_MEMORY_MIB; echo $1 >{told}; read _ <{gate}'
    app = cluster.detach("--each-line", lines, "--max-running", 1, "--memory", "64M",
                         "--retries", 2, "--", "sh", "-c", script, "sh")
    assert told.read() == "in1" and cluster.json("why", app)["cause"] == "max_running"

    cluster.ok("hold", app)
    assert "running (on hold)" in cluster.ok("apps") and cluster.json("status", app)["on_hold"]
    assert "no node is large" in cluster.refused("update", app, "--memory", "1T", "--retries", 0)
    assert "nothing to change" in cluster.refused("update", app)
    assert "no task 3001" in cluster.refused("kill", app, "--task", "2999-3001")
    cluster.ok("update", app, "--memory", "128M", "--max-running", "none")
    assert "cancelled 2998 tasks" in cluster.call("kill", app, "--task", "1,3-2999").stderr

    kill9(cluster.pid("manager"))
    cluster.ok("up")
    assert cluster.json("why", app)["cause"] == "on_hold"
    assert cluster.json("status", app)["tasks"]["pending"] == 2
    cluster.ok("release", app)
    assert {told.read(), told.read()} == {"in2", "in3000"}
    gate.release(2)
    result = cluster.call("wait", app)
    assert result.returncode == 1 and "2998 of 3000 tasks were cancelled" in result.stderr
    assert cluster.ok("logs", app) == "in1 64\nin2 128\nin3000 128\n"
    assert "has ended" in cluster.refused("hold", app)


def test_what_runs_gets_a_signal_and_a_new_time_limit(idle):
    cluster = idle.up()
    told = cluster.fifo("told")
    script = (f"trap 'echo got $HEDDLE_TASK_INDEX >{told}' USR1; echo >{told}; "
              "while :; do sleep 600 & wait; done")
    app = cluster.detach("--array", "1-2", "--", "sh", "-c", script)
    told.read(), told.read()
    assert "1 container" in cluster.call("kill", app, "--task", 2, "--signal", "USR1").stderr
    assert told.read() == "got 2"
    cluster.ok("update", app, "--time-limit", "1ms")
    assert "timed out" in cluster.call("wait", app).stderr

    master = cluster.ok("submit", "--detach", "--", "sh", "-c", f"echo >{told}; sleep 600").strip()
    told.read()
    for command, *options in (["hold"], ["update", "--cores", 2], ["kill", "--task", 0]):
        assert "its own master" in cluster.refused(command, master, *options)
    cluster.ok("update", master, "--time-limit", "1ms")
    assert cluster.call("wait", master).returncode == 124


def test_several_are_killed_at_once_and_a_refusal_hides_nothing(shared):
    cluster = shared.up(config="[queues.default]\n[queues.lab.a]\n")
    alice, bob = (pwd.getpwnam(name).pw_uid for name in ("daemon", "bin"))
    first = cluster.detach("--", "sleep", 600, user=alice)
    second = cluster.detach("--after-any", first, "--", "true", user=alice)
    cluster.detach("--", "sleep", 600, user=bob)
    for command in (["hold", 1], ["update", 1, "--retries", 1], ["kill", 1, "--task", 0]):
        assert "belongs to daemon" in cluster.refused(*command, user=bob)
    result = cluster.call("kill", 1, 99, 2, 3, user=alice)
    assert result.returncode == 1 and result.stderr.count("was killed") == 2
    assert "no application" in result.stderr and "belongs to bin" in result.stderr
    until(lambda: states(cluster) == {1: "killed", 2: "killed", 3: "running"})
    assert cluster.json("status", second)["started_ms"] is None

    for user in (alice, bob):
        cluster.detach("--queue", "lab.a", "--", "sleep", 600, user=user)
    assert "did you mean 'lab'" in cluster.refused("kill", "--queue", "lav")
    for mistake in ([], ["--user", ""], [3, "--user", "bin"], [3, 4, "--task", 0]):
        assert cluster.call("kill", *mistake).returncode == 2

    def answering(text, *options):
        ours, theirs = pty.openpty()
        os.write(ours, text)
        status = finish(cluster.start("kill", *options, stdin=theirs, stderr=theirs)).returncode
        os.close(ours), os.close(theirs)
        return status, {number for number, state in states(cluster).items() if state != "killed"}
    assert answering(b"\n", "--user", "bin") == (1, {3, 4, 5})
    assert answering(b"Y\n", "--user", "bin", "--queue", "lab") == (0, {3, 4})
    assert answering(b"", "--user", "bin", "--yes") == (0, {4})
    cluster.ok("kill", "--queue", "root")
    assert states(cluster)[4] == "killed"


def test_a_batch_that_waits_to_begin_ends_once_all_its_tasks_are_cancelled(idle):
    cluster = idle.up()
    app = cluster.detach("--array", "1-2", "--begin", "+1h", "--", "true")
    after = cluster.detach("--after-any", app, "--", "true")
    cluster.ok("kill", app, "--task", 1)
    assert cluster.json("status", app)["batch"]["cancel_requested"] == "1"
    cluster.ok("kill", app, "--task", 2)
    cluster.ok("wait", after)
    assert "2 of 2 tasks were cancelled" in cluster.ok("status", app)
