"""Killed tasks are counted as stopped, and a kill that comes too late says so."""
from harness import finish
from web import Web


def test_killed_tasks_are_stopped_everywhere(idle):
    cluster = idle.up()
    started = cluster.fifo("started")
    script = f"[ $HEDDLE_TASK_INDEX = 1 ] && exit; echo so far; echo > {started}; sleep 600"
    run = cluster.start("run", "--array", "1-5", "--", "sh", "-c", script)
    started.read(), started.read()
    assert "was killed" in cluster.call("kill", 1).stderr
    assert finish(run).stdout == "so far\n" * 2

    tasks = {"total": 5, "pending": 0, "running": 0, "succeeded": 1, "failed": 0, "stopped": 4}
    web = Web(cluster)
    for app in (cluster.json("status", 1), web.get("/api/v1/apps/1")):
        assert app["tasks"] == tasks and round(app["progress"], 3) == 0.2
    assert "1 succeeded, 0 failed, 4 stopped, 0 running, 0 pending" in cluster.ok("status", 1)
    assert len(cluster.json("tasks", 1, "--state", "stopped")) == 4
    assert "1/5, 4 stopped" in cluster.ok("apps")
    metrics = web.call("GET", "/metrics").text
    assert 'heddle_tasks_finished_total{state="stopped"} 2\n' in metrics
    assert 'heddle_tasks_finished_total{state="failed"} 0\n' in metrics


def test_a_cancelled_task_and_one_that_never_ran_say_so(idle):
    cluster = idle.up()
    started = cluster.fifo("started")
    command = ["--", "sh", "-c", f"echo > {started}; sleep 600"]
    cluster.detach("--array", "1-3", "--max-running", 1, "--output", "out{task}", *command)
    started.read()
    assert "task 2 has not started yet" in cluster.call("logs", 1, "--task", 2).stderr
    cluster.ok("kill", 1, "--task", 3)
    for options in ([], ["-f"]):
        assert "task 3 never ran" in cluster.refused("logs", 1, "--task", 3, *options)
    waiting = cluster.start("logs", 1, "--task", 2, "-f")
    assert "task 2 writes stdout" in waiting.stderr.readline()
    cluster.ok("kill", 1, "--task", 2)
    assert "task 2 never ran" in waiting.stderr.read() and waiting.wait() == 1
    cluster.ok("kill", 1, "--task", 1)
    cluster.call("wait", 1)

    assert cluster.ok("tasks", 1).splitlines()[1].split()[4] == "cancelled"
    assert cluster.json("tasks", 1)[0]["exit"]["reason"] == "cancelled"
    (container,) = cluster.json("status", 1, "--containers")["containers"]
    assert container["exit"]["reason"] == "cancelled"
    assert cluster.ok("status", 1, "--containers").endswith(" was cancelled\n")

    cluster.detach(*command)
    started.read()
    cluster.ok("kill", 2, "--task", 0)
    assert "the task was cancelled" in cluster.call("wait", 2).stderr
    cluster.detach("--array", "1-2", "--", "sh", "-c",
                   f"[ $HEDDLE_TASK_INDEX = 1 ] && exit; echo > {started}; sleep 600")
    started.read()
    cluster.ok("kill", 3, "--task", 2)
    assert "1 of 2 tasks was cancelled" in cluster.call("wait", 3).stderr


def test_killing_what_has_ended_says_so(idle):
    cluster = idle.up()
    web = Web(cluster)
    cluster.ok("run", "--", "true")
    cluster.detach("--", "sleep", 600)

    def kill(app):
        return web.call("POST", f"/api/v1/apps/{app}/kill").json

    assert kill(1)["already_ended"] and kill(1)["state"] == "succeeded"
    assert not kill(2)["already_ended"]
    cluster.call("wait", 2)
    assert kill(2)["already_ended"]
    assert "application 1 had already ended: succeeded" in cluster.call("kill", 1).stderr
    assert "application 2 had already ended: killed" in cluster.call("kill", 2).stderr
    assert "it had already ended" in (cluster.home / "log/audit.log").read_text()
