"""Signals from users, warnings before a time limit, and a task's own grace."""
import pytest

from web import Web

LISTENER = """
trap 'echo "got $HEDDLE_TASK_INDEX"; exit 0' USR1
echo >"$1"
while :; do sleep 0.05; done
"""


@pytest.fixture
def cluster(shared):
    return shared.up(config='[queues.default]\nmax_grace = "1m"\n[timeouts]\nstop = "1s"')


def test_a_signal_reaches_the_handlers_of_the_named_tasks_and_spares_their_wrappers(cluster):
    ready, script = cluster.fifo("ready"), cluster.write("listen.sh", LISTENER)
    run = cluster.start("run", "--array", "1-2", "--", "sh", "-c",
                        f"sh {script} {ready} | cat; echo after", user="daemon")
    ready.read(), ready.read()
    path, owner = "/api/v1/apps/1/signal", Web(cluster, user="daemon")
    assert Web(cluster, user="bin").call("POST", path, {"signal": "USR1"}).status == 403
    assert "has no task 3" in owner.call("POST", path, {"signal": 10, "tasks": "2-3"}).text
    assert "not a signal" in owner.call("POST", path, {"signal": "USR3"}).text
    assert owner.ok("POST", path, {"signal": "usr1", "tasks": "2"}) == {"signalled": 1}
    assert owner.ok("POST", path, {"signal": "TERM", "tasks": "1"}) == {"signalled": 1}
    out, _ = run.communicate()
    assert out == "got 2\nafter\n" and run.returncode != 0
    assert "has ended" in owner.call("POST", path, {"signal": "USR1"}).text


def test_a_warning_comes_before_the_limit_and_a_grace_outlasts_the_clusters(cluster):
    ready, script = cluster.fifo("ready"), cluster.write("listen.sh", LISTENER)
    warned = cluster.start("run", "--time-limit", "1m", "--warn", "USR1@58s", "--",
                           "sh", script, "/dev/null")
    saved = cluster.folder / "saved"
    app = cluster.detach("--grace", "1m", "--time-limit", "1h", "--", "sh", "-c",
                         f"trap 'sleep 2; touch {saved}' TERM; echo >{ready}; sleep 600 & wait")
    ready.read()
    [container] = cluster.json("status", app, "--containers")["containers"]
    assert container["time_limit_ms"] == 3600_000
    assert "1h00m" in cluster.ok("status", app, "--containers")
    cluster.ok("kill", app)
    assert saved.exists()
    assert warned.communicate()[0].startswith("got") and warned.returncode == 0

    for options, remedy in [(["--warn", "USR1@5m"], "add --time-limit"),
                            (["--warn", "USR1"], "like USR1@5m"),
                            (["--warn", "USR1@5m", "--time-limit", "5m"], "shorten it"),
                            (["--grace", "2m"], "queues.default.max_grace")]:
        assert remedy in cluster.refused("run", *options, "--", "true")


def test_a_warning_is_named_when_it_kills_and_binds_updates_but_not_a_rerun_with_no_limit(cluster):
    flag = cluster.folder / "flag"
    died = cluster.call("run", "--time-limit", "1m", "--warn", "USR1@59500ms", "--", "sh", "-c",
                        f"test -e {flag} || exec sleep 600")
    assert "sent that signal by --warn" in died.stderr
    flag.touch()
    cluster.ok("rerun", 1, "--time-limit", "none")
    rerun = cluster.json("status", 2)
    assert not rerun["time_limit_ms"] and not rerun["warn"]
    app = cluster.detach("--time-limit", "1h", "--warn", "USR1@5m", "--", "sleep", 600)
    assert "longer limit" in cluster.refused("update", app, "--time-limit", "5m")
