"""Measures real clusters against Heddle's targets. Every run checks its own results."""
import contextlib
import os
import statistics
import subprocess
import sys
import tempfile
import time

from harness import BUILD, Cluster, kill9, read_proc

ROUNDS = 9


@contextlib.contextmanager
def temporary_cluster():
    with tempfile.TemporaryDirectory(prefix="heddle-bench-") as folder:
        cluster = Cluster(folder)
        try:
            yield cluster
        finally:
            cluster.close()


def milliseconds(action):
    start = time.perf_counter()
    action()
    return (time.perf_counter() - start) * 1000


def run(cluster, *command, **options):
    subprocess.run(command, env=cluster.env, cwd=cluster.folder, check=True,
                   stderr=subprocess.DEVNULL, **options)


def show(what, value, unit, most=None, least=None):
    target = ""
    if most or least:
        met = value <= most if most else value >= least
        target = f"at {'most' if most else 'least'} {most or least}: {'ok' if met else 'MISSED'}"
    print(f"{what:<58}{value:>10.2f} {unit:<6}{target}", flush=True)


def bench_up():
    times = []
    for _ in range(5):
        with temporary_cluster() as cluster:
            times.append(milliseconds(lambda: run(cluster, "heddle", "up", "--nodes", "3")))
            assert [node["state"] for node in cluster.json("nodes")] == ["running"] * 3
    show("up --nodes 3, in a new home", statistics.median(times), "ms", 1000)


def bench_tasks():
    with temporary_cluster() as cluster:
        cluster.up(cores=16, memory="16G")
        one = [milliseconds(lambda: run(cluster, "heddle", "run", "--", "true"))
               for _ in range(3 * ROUNDS)]
        show("run -- true", statistics.median(one), "ms", 100)
        ours, floor = [], []
        for _ in range(ROUNDS):
            ours.append(milliseconds(
                lambda: run(cluster, "heddle", "run", "--array", "1-500", "--", "true")))
            floor.append(milliseconds(
                lambda: run(cluster, "xargs", "-P16", "-n1", "true", input=b"x\n" * 500)))
        assert cluster.json("apps")[-1]["tasks"]["succeeded"] == 500
        ours, floor = statistics.median(ours), statistics.median(floor)
        show(f"500 tasks on 16 slots: {ours:.0f} ms, over xargs -P16's {floor:.0f} ms",
             ours / floor, "times", 3)


def cpu_seconds(pid):
    return sum(int(read_proc(pid, f"task/{thread}/schedstat").split()[0])
               for thread in os.listdir(f"/proc/{pid}/task")) / 1e9


def bench_idle():
    window = 10
    with temporary_cluster() as cluster:
        cluster.up(nodes=3).ok("run", "--array", "1-100", "--", "true")
        daemons = {"manager": cluster.pid("manager"), "node agent": cluster.pid("node-1"),
                   "keeper": cluster.keeper("node-1")}
        before = {name: cpu_seconds(pid) for name, pid in daemons.items()}
        time.sleep(window)
        for name, pid in daemons.items():
            resident = int(read_proc(pid, "statm").split()[1]) * os.sysconf("SC_PAGE_SIZE")
            show(f"idle {name}: resident memory", resident / 2**20, "MiB", 30)
            show(f"idle {name}: share of a core", (cpu_seconds(pid) - before[name]) / window * 100,
                 "%", 1)


def bench_restart():
    with temporary_cluster() as cluster:
        cluster.up(nodes=3)
        cluster.detach("--array", "1-3", "--", "sleep", 600)
        for outage in (0, 5):
            times = []
            for _ in range(5):
                kill9(cluster.pid("manager"))
                time.sleep(outage)
                times.append(milliseconds(
                    lambda: run(cluster, "sh", "-c", "heddle up && heddle run -- true")))
            show(f"restart after {outage} s away, until a new task has run",
                 statistics.median(times), "ms", 1000)
        assert cluster.json("status", 1)["tasks"]["running"] == 3


def bench_preemption():
    config = '[queues.a]\n[queues.b]\n[preemption]\ngrace = "2s"'
    with temporary_cluster() as cluster:
        cluster.up(nodes=3, config=config)
        started = cluster.fifo("started")
        cluster.detach("--queue", "a", "--array", "1-6", "--", "sh", "-c",
                       f"trap '' TERM; echo >{started}; sleep 600")
        times = []
        for starts in (6, 1, 1, 1, 1):
            for _ in range(starts):
                started.read()
            times.append(milliseconds(
                lambda: run(cluster, "heddle", "run", "--queue", "b", "--", "true")) - 2000)
        assert min(times) > 0
        show("a task in a full cluster has run, after the grace period", max(times), "ms", 1000)


def bench_scheduler():
    for nodes, demand, least in ((10_000, 90, 250_000), (1000, 90, None), (100_000, 90, None),
                                 (10_000, 120, None)):
        runs = [subprocess.check_output([BUILD / "tests/scheduler-bench", str(nodes), str(demand)],
                                        text=True).split() for _ in range(3)]
        show(f"placements on {nodes} nodes, {demand}% asked for, {runs[0][-2]} full",
             statistics.median(float(words[0]) for words in runs), "/s", least=least)


if __name__ == "__main__":
    benches = {name[6:]: bench for name, bench in globals().items() if name.startswith("bench_")}
    for name in sys.argv[1:] or benches:
        if name not in benches:
            sys.exit(f"there is no benchmark '{name}'; the choices are {', '.join(benches)}")
        benches[name]()
