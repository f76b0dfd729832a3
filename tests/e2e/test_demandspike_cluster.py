"""demandspike as a Heddle application."""
import json
import re
import signal

import pytest

from harness import BUILD, ROOT, await_exit, finish, kill9, read_proc, until
from spike_rig import Nginx, Run, Server, processes

SHARED_QUEUES = '[queues.a]\n[queues.b]\n[preemption]\ngrace = "1s"'


@pytest.fixture
def server():
    with Server() as server:
        yield server


def endless(cluster, server, *options):
    """A run that has been going for over a second."""
    run = Run(cluster, "--target", server.url + "{{counter}}", "--rate", 60, "--duration", "1h",
              *options)
    server.await_more(90)
    return run


def interrupt(run):
    run.process.send_signal(signal.SIGINT)
    assert run.end().status == 130
    return run


def counters(server):
    numbers = [int(request.path[1:]) for request in server.requests]
    assert len(numbers) == len(set(numbers))
    return numbers


def await_every_share(server, workers=3):
    first = len(server.requests)
    while len({int(each.path[1:]) % workers for each in server.requests[first:]}) < workers:
        server.await_more(1)


def await_notice(run, words):
    assert any(words in line for line in run.process.stderr)


def test_the_demo_shows_equal_counts_and_cleans_up(idle):
    result = finish(idle.spawn(ROOT / "docs/demo", BUILD, env={"TMPDIR": str(idle.folder)}))
    assert "demandspike sent 7000 requests, and the sink received 7000." in result.stdout
    assert len(re.findall(r"^container_\S+ +node-\d +completed +100%", result.stdout, re.M)) == 3
    assert list(idle.folder.iterdir()) == []


@pytest.mark.parametrize("workers", [1, 3])
def test_the_sent_count_equals_nginxs_access_log(cluster, workers):
    nginx = Nginx(cluster, keepalive=100)
    run = Run(cluster, "--target", nginx.url, "--rate", 2000, "--duration", "1s",
              "--workers", workers).passes()
    assert run.requests["sent"] == len(nginx.stop()) == 2000
    assert len({worker["node"] for worker in run.report["workers"]}) == workers
    assert sum(node["ok"] for node in run.report["nodes"]) == 2000


def test_as_many_workers_as_fit_and_no_more(idle, server):
    cluster = idle.up(nodes=3, cores=1)
    load = ("--target", server.url, "--requests", 30)
    assert len(Run(cluster, *load).passes().report["workers"]) == 2
    assert "use --workers 2" in Run(cluster, *load, "--workers", 3).end().err
    small = Run(cluster, *load, "--workers", 6, "--worker-cores", 0.25, "--worker-memory", "64M")
    assert [node["sent"] for node in small.passes().report["nodes"]] == [10, 10, 10]


def test_a_run_that_gets_no_room_says_why_and_gives_up(idle, server):
    cluster = idle.up(cores=2)
    cluster.detach("--cores", 1.5, "--memory", "64M", "--", "sleep", 600)
    until(lambda: cluster.json("status", 1)["tasks"]["running"])
    run = Run(cluster, "--target", server.url, "--rate", 1, "--start-timeout", "2s").end()
    assert "no room for its workers in 2s" in run.err and server.requests == []


def test_a_detached_runs_report_is_fetched_later_and_its_secrets_are_not_listed(cluster):
    nginx = Nginx(cluster, tls=True)
    app = finish(cluster.spawn(
        "demandspike", "run", "--detach", "--target", nginx.url, "--cacert", nginx.certificate,
        "--header", "Key: hunter2", "--rate", 50, "--duration", "2s", "--max-lag", "1m"))
    until(nginx.logged)
    listed = b"".join(read_proc(pid, part) for part in ("cmdline", "environ")
                      for pid in processes(cluster, "master") + processes(cluster, "worker"))
    cluster.ok("wait", 1)
    assert "hunter2" not in f"{listed}{cluster.json('status', 1)}{cluster.ok('logs', 1)}"
    fetched = finish(cluster.spawn("demandspike", "report", app.stdout.strip(), "--json", "-"))
    assert fetched.returncode == 0
    assert not [path for part in ("manager/files", "manager/inputs", "work")
                for path in (cluster.home / part).rglob("*")
                if path.is_file() and b"hunter2" in path.read_bytes()]
    assert [second["ok"] for second in json.loads(fetched.stdout)["seconds"][:2]] == [50, 50]


def test_a_killed_worker_is_replaced_at_the_present_and_the_gap_is_reported(cluster, server):
    run = endless(cluster, server)
    kill9(processes(cluster, "worker")[0])
    await_notice(run, "replacing it")
    server.await_more(10)
    await_every_share(server)
    server.await_more(120)
    gap, = interrupt(run).report["gaps"]
    assert gap["replaced_by"] == run.report["workers"][3]["container"]
    assert run.report["drops"]["gap"] > 0 and "a gap from" in run.out
    assert run.requests["sent"] <= len(counters(server)) < max(counters(server))


def test_a_preempted_worker_reports_all_it_sent_and_is_replaced(idle, server):
    cluster = idle.up(nodes=2, cores=2, config=SHARED_QUEUES)
    run = endless(cluster, server, "--queue", "a")
    cluster.ok("run", "--queue", "b", "--cores", 1, "--memory", "64M", "--", "true")
    await_notice(run, "replacing it")
    await_every_share(server)
    assert "preempted" in [worker["state"] for worker in interrupt(run).report["workers"]]
    assert run.requests["sent"] == len(counters(server))


def test_restarts_of_the_master_and_the_manager_cost_no_request(cluster, server):
    run = endless(cluster, server)
    workers = processes(cluster, "worker")
    kill9(*processes(cluster, "master"))
    await_notice(run, "a new master took over")
    kill9(cluster.pid("manager"))
    server.await_more(120)
    cluster.ok("up")
    server.await_more(120)
    assert processes(cluster, "worker") == workers
    report = interrupt(run).report
    assert [worker["state"] for worker in report["workers"]] == ["stopped"] * 3
    assert run.requests["sent"] == len(counters(server)) and list(report["drops"]) == ["stopped"]
    assert [second["ok"] for second in report["seconds"][:5]] == [60] * 5


def test_a_worker_that_dies_with_its_master_leaves_its_results(cluster, server):
    run = endless(cluster, server)
    server.await_more(180)
    kill9(*processes(cluster, "master"), processes(cluster, "worker")[0])
    await_notice(run, "replacing it")
    await_every_share(server)
    lost, = [worker for worker in interrupt(run).report["workers"] if worker["error"]
             and worker["state"] != "stopped"]
    assert lost["ok"] >= 20 and len(run.report["gaps"]) == 1


def test_workers_stop_by_themselves_without_a_master(cluster, server):
    endless(cluster, server, "--orphan-timeout", "3s")
    workers = processes(cluster, "worker")
    kill9(cluster.pid("manager"), *processes(cluster, "master"))
    for worker in workers:
        await_exit(worker)
    assert len(workers) == 3
    cluster.ok("up")


def test_a_surge_of_containers_shows_the_wait_for_room(idle):
    cluster = idle.up(cores=2.1)
    run = Run(cluster, "--rate", 100, "--requests", 6, "--cores", 1, "--hold", "300ms",
              "--threshold", "grant.max>=500ms", command="containers").passes()
    assert run.report["latency_ms"]["max"] > run.report["grant_ms"]["max"]
    assert run.requests["ok"] == 6 and "to grant" in run.out
    starved = Run(cluster, "--concurrency", 2, "--requests", 2, "--cores", 2, "--hold", "3s",
                  "--timeout", "2s", command="containers").end()
    assert starved.report["causes"]["timeout"].startswith("not ")
    too_big = Run(cluster, "--rate", 1, "--cores", 9, command="containers").end()
    assert "no such container can be placed" in too_big.report["stopped"]


def test_many_containers_are_followed_to_the_end(idle):
    run = Run(idle.up(), "--concurrency", 8, "--requests", 120, "--hold", "1ms",
              command="containers").passes()
    assert run.requests["ok"] == run.report["nodes"][0]["ok"] == 120
