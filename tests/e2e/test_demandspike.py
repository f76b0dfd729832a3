import re
import signal
import socket

import pytest

from harness import BUILD, ROOT, finish, kill9, until


@pytest.fixture
def sink(idle):
    process = idle.spawn("demandspike", "sink")
    process.url = process.stdout.readline().strip()
    return process


def received(sink):
    sink.terminate()
    return int(finish(sink).stdout.split()[-1])


def totals(report):
    return {name: int(count) for name, count in re.findall(r"(\w+) (\d+)", report.splitlines()[-1])}


def spike(cluster, url, *options):
    return cluster.spawn("demandspike", "run", "--target", url, *options)


def test_the_demo_shows_equal_counts_and_cleans_up(idle):
    result = finish(idle.spawn(ROOT / "docs/demo", BUILD, env={"TMPDIR": str(idle.folder)}))
    assert "demandspike sent 3000 requests, and the sink received 3000." in result.stdout
    assert len(re.findall(r"^container_\S+ +node-\d +completed +100%", result.stdout, re.M)) == 3
    assert list(idle.folder.iterdir()) == []


def test_as_many_workers_as_fit_and_no_more(idle, sink):
    cluster = idle.up(nodes=3, cores=1)
    result = finish(spike(cluster, sink.url, "--rate", 101, "--duration", "1s"))
    assert result.stdout.count("completed") == 2
    assert totals(result.stdout)["ok"] == received(sink) == 101
    refusal = finish(spike(cluster, sink.url, "--rate", 1, "--workers", 3))
    assert refusal.returncode == 1 and "use --workers 2" in refusal.stderr


def test_a_dead_target_fails_the_run_with_the_cause(cluster):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{unused.getsockname()[1]}/"
        result = finish(spike(cluster, url, "--rate", 30, "--duration", "200ms"))
    assert result.returncode == 1 and "Connection refused" in result.stdout
    assert totals(result.stdout)["failed"] == 6


def test_a_run_outlasts_the_manager_and_reports_after_ctrl_c(cluster, sink):
    run = spike(cluster, sink.url, "--rate", 200, "--duration", "5m")

    def progress():
        return max([app["progress"] for app in cluster.json("apps")], default=0)
    until(lambda: progress() > 0.002)
    kill9(cluster.pid("manager"))
    cluster.ok("up")
    until(lambda: progress() > 0.008)
    run.send_signal(signal.SIGINT)
    result = finish(run)
    assert result.returncode == 130 and result.stdout.count("stopped") == 3
    assert totals(result.stdout)["sent"] == received(sink)


@pytest.mark.parametrize("url, rate, cause", [
    ("example", "1", "not a plain http:// URL"), ("http://127.0.0.1:99999/", "1", "http:// URL"),
    ("http://127.0.0.1:1/", "0", "not a rate"), ("http://127.0.0.1:1/", "nan", "not a rate")])
def test_a_bad_plan_is_refused_before_anything_is_submitted(idle, url, rate, cause):
    assert cause in finish(spike(idle, url, "--rate", rate)).stderr
