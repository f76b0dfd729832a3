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

    tasks = {"total": 5, "pending": 2, "running": 0, "succeeded": 1, "failed": 0, "stopped": 2}
    web = Web(cluster)
    for app in (cluster.json("status", 1), web.get("/api/v1/apps/1")):
        assert app["tasks"] == tasks and round(app["progress"], 3) == 0.2
    assert "1 succeeded, 0 failed, 2 stopped, 0 running, 2 never run" in cluster.ok("status", 1)
    assert "1/5, 2 stopped" in cluster.ok("apps")
    metrics = web.call("GET", "/metrics").text
    assert 'heddle_tasks_finished_total{state="stopped"} 2\n' in metrics
    assert 'heddle_tasks_finished_total{state="failed"} 0\n' in metrics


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
