"""Measures real clusters against Heddle's targets. Every run checks its own results."""
import concurrent.futures
import contextlib
import hashlib
import json
import os
import random
import signal
import statistics
import subprocess
import sys
import tempfile
import textwrap
import time
import zipfile

import hadoop_wire
from deployment import temporary_site
from harness import BUILD, Cluster, kill9, living, read_proc
from keyboard import Keyboard

ROUNDS = 9
RELEASED = os.environ.get("HEDDLE_RELEASED_PROGRAMS")  # If set, those are measured too.


@contextlib.contextmanager
def temporary_cluster(programs=BUILD):
    with tempfile.TemporaryDirectory(prefix="heddle-bench-") as folder:
        cluster = Cluster(folder, programs)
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


def bench_start():
    with temporary_cluster() as cluster:
        assert cluster.up().json("nodes")[0]["state"] == "running"
        for command in (["true"], ["heddle", "--version"], ["heddle", "nodes"],
                        ["demandspike", "--version"]):
            times = [milliseconds(lambda: run(cluster, *command, stdout=subprocess.DEVNULL))
                     for _ in range(10 * ROUNDS)]
            show(" ".join(command), statistics.median(times), "ms")


def bench_tasks():
    with temporary_cluster() as cluster:
        cluster.up(cores=16, memory="16G")
        one = [milliseconds(lambda: run(cluster, "heddle", "run", "--", "true"))
               for _ in range(3 * ROUNDS)]
        show("run -- true", statistics.median(one), "ms", 10)
        for tasks in (500, 5000):
            ours, floor = [], []
            for _ in range(ROUNDS if tasks == 500 else 5):
                ours.append(milliseconds(
                    lambda: run(cluster, "heddle", "run", "--array", f"1-{tasks}", "--", "true")))
                floor.append(milliseconds(
                    lambda: run(cluster, "xargs", "-P16", "-n1", "true", input=b"x\n" * tasks)))
            assert cluster.json("apps")[-1]["tasks"]["succeeded"] == tasks
            ours, floor = statistics.median(ours), statistics.median(floor)
            show(f"{tasks} tasks on 16 slots, {cluster.json('nodes')[0]['limits']}: {ours:.0f} ms "
                 f"over xargs' {floor:.0f}", ours / floor, "times",
                 1.5 if tasks == 500 else 1.15)


def store_bytes(host):
    """Stop its manager first, so that the store has taken in its log."""
    assert host.json("admin", "inspect")["damaged"] == 0
    return sum(file.stat().st_size for file in host.home.glob("manager/store.db*"))


def bench_store():
    """Real tasks, so that times, usage and the sizes of output vary as they do in life."""
    def one_each(cluster, tasks):
        with concurrent.futures.ThreadPoolExecutor(4) as pool:
            list(pool.map(lambda task: cluster.ok("run", "--", "seq", task), range(tasks)))

    def one_batch(cluster, tasks):
        lines = cluster.write("lines", "".join(f"data/part-{task * 7919}.csv\n"
                                               for task in range(tasks)))
        cluster.ok("run", "--each-line", lines, "--", "echo", "{}")

    for what, tasks, fill in [("in one batch", 10_000, one_batch),
                              ("each an application", 1000, one_each)]:
        with temporary_cluster() as cluster:
            cluster.up(nodes=4, cores=4, memory="4G").ok("down")
            before = store_bytes(cluster)
            fill(cluster.up(), tasks)
            cluster.ok("down")
            assert cluster.json("admin", "inspect")["container_records"] == tasks
            show(f"the store, for each of {tasks} containers, {what}",
                 (store_bytes(cluster) - before) / tasks, "bytes", 300)


def bench_keystroke():
    with temporary_cluster() as cluster:
        cluster.up()
        # With the terminal's own echo off, each key goes through the program.
        user = Keyboard(cluster, "heddle", "run", "--tty", "--", "sh", "-c",
                        "stty -icanon -echo; echo ready; exec cat")
        user.sees("ready")
        times = []
        for key in "abcdefghij" * 50:
            time.sleep(0.01)  # As between a person's keys, every process falls asleep.
            times.append(milliseconds(lambda: user.type(key).sees(key)))
        assert user.type("\x03").finish()[0] == 130
        show("a keystroke's echo, median", statistics.median(times), "ms", 5)
        show("the same, 99th percentile", statistics.quantiles(times, n=100)[98], "ms")


def mebibytes(pid, field):
    """Of a process's status; zero once it has gone."""
    return int(read_proc(pid, "status").partition(field.encode() + b":")[2].split(b"kB")[0]
               or 0) / 1024


def bench_shipping():
    with temporary_cluster() as cluster:
        cluster.up()
        digest = hashlib.sha256()
        with open(cluster.folder / "large", "wb") as file:
            for _ in range(1024):
                block = os.urandom(2**20)
                digest.update(block)
                file.write(block)
        for when in ("the first time", "again"):
            start, most = time.perf_counter(), 0
            client = cluster.start("run", "--file", "large", "--", "sha256sum", "large")
            while client.poll() is None:
                most = max(most, *(mebibytes(pid, "VmHWM") for pid in living()
                                   if str(cluster.home).encode() in
                                   read_proc(pid, "environ") + read_proc(pid, "cmdline")))
                time.sleep(0.05)
            assert client.stdout.read().split()[0] == digest.hexdigest()
            show(f"ship 1 GiB and hash it, {when}", time.perf_counter() - start, "s")
            show("the largest process meanwhile", most, "MiB", 100)


def bench_files():
    """Each round has new files, so the manager and the node are both cold."""
    with temporary_cluster() as cluster:
        cluster.folder.chmod(0o755)
        cluster.up()
        names = [f"{number:03}" for number in range(1000)]
        options = [word for name in names for word in ("--file", name)]
        times = {"on a cold node": [], "again": []}
        for _ in range(5):
            digest = hashlib.sha256()
            for name in names:
                digest.update(content := os.urandom(1024))
                cluster.write(name, content).chmod(0o644)

            def ship():
                output = cluster.ok("run", *options, "--", "sh", "-c", "cat ??? | sha256sum",
                                    user="daemon" if os.geteuid() == 0 else None)
                assert output.split()[0] == digest.hexdigest()
            for runs in times.values():
                runs.append(milliseconds(ship) / 1000)
        for when, runs in times.items():
            show(f"1,000 files of 1 KiB, {when}", statistics.median(runs), "s", 2)


def bench_hadoop():
    with temporary_cluster() as cluster:
        cluster.ok("up", "--hadoop")
        port = hadoop_wire.port_in(cluster.json("info")["hadoop_conf_dir"])
        with zipfile.ZipFile(cluster.folder / "libs.zip", "w") as archive:  # As large as Spark's.
            for number in range(250):
                archive.writestr(f"{number}.jar", os.urandom(1_700_000))
        files = [hadoop_wire.resource("libs", cluster.folder / "libs.zip", archive=True),
                 hadoop_wire.resource("app.jar", cluster.write("app.jar", os.urandom(2**20)))]
        told = cluster.fifo("told")
        context = hadoop_wire.launch(f"set libs/* app.jar; echo \\$# >{told}", files)

        def start_master():
            hadoop_wire.submit(hadoop_wire.Connection(port, hadoop_wire.CLIENT), context, {8: 1})
            assert told.read() == "251"
        times = []
        for number in range(1, 2 + 3 * ROUNDS):
            times.append(milliseconds(start_master))
            cluster.call("wait", number)
        show("Hadoop submit until the master runs, with 425 MB to unpack", times[0], "ms")
        show("the same, once the files are cached", statistics.median(times[1:]), "ms", 200)
        show("the gateway's resident memory",
             mebibytes(cluster.pid("hadoop-gateway"), "VmRSS"), "MiB")


def bench_leftovers():
    with temporary_cluster() as cluster:
        cluster.up(cores=16, memory="16G",
                   config='[node]\nlog_age = "8s"\ncheck_interval = "3s"')
        daemons = {"agent": cluster.pid("node-1"), "keeper": cluster.keeper("node-1")}
        node = cluster.home / "nodes/node-1"
        cgroups = (node / "keeper.mark").read_text().splitlines()[1:]

        def descriptors():
            return sum(len(os.listdir(f"/proc/{pid}/fd")) for pid in daemons.values())
        before, sizes = descriptors(), []
        for _ in range(3):
            output = cluster.ok("run", "--array", "1-10000", "--", "sh", "-c",
                                "echo x; : >$TMPDIR/x")
            assert output == "x\n" * 10_000
            sizes.append({name: mebibytes(pid, "VmRSS") for name, pid in daemons.items()})
        for name in daemons:
            show(f"{name}'s growth from 10,000 to 30,000 tasks", sizes[2][name] - sizes[0][name],
                 "MiB", 1)
        time.sleep(15)
        left = {"descriptors": descriptors() - before, "logs": len(os.listdir(node / "logs")),
                "folders": len(os.listdir(cluster.home / "work/node-1")),
                "cgroups": sum(len(next(os.walk(cgroup))[1]) for cgroup in cgroups)}
        assert all(count <= 0 for count in left.values()), left
        show("descriptors, logs, folders and cgroups left", max(left.values()), "")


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
        resident = {name: mebibytes(pid, "VmRSS") for name, pid in daemons.items()}
        assert all(resident.values())
        show("idle node with its keeper: resident memory",
             resident["node agent"] + resident["keeper"], "MiB", 20)
        for name, pid in daemons.items():
            show(f"idle {name}: resident memory", resident[name], "MiB", 20)
            show(f"idle {name}: of that, not backed by files", mebibytes(pid, "RssAnon"), "MiB")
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


def bench_failover():
    if os.geteuid() != 0:
        return print("failover: skipped, since network namespaces need root")
    with temporary_site() as site:
        site.laptop.ok("run", "--detach", "--array", "1-3", "--", "sleep", 600)
        for how, target, fault, undo in [
            ("killed", 1500, lambda host: host.stop(), lambda host: host.serve()),
            ("stopped", 1500, lambda host: host.stop(signal.SIGTERM), lambda host: host.serve()),
            ("cut off", 4000, site.network.cut_off, site.network.heal),
        ]:
            times = []
            for _ in range(ROUNDS):
                leader, epoch = site.leader(), site.laptop.json("info")["epoch"]
                site.await_watch()
                time.sleep(random.random())  # So that it falls anywhere between two heartbeats.
                times.append(milliseconds(
                    lambda: (fault(leader), site.laptop.ok("run", "--", "true"))))
                undo(leader)
                leader.await_answer()
                site.await_nodes()
                assert site.laptop.json("info")["epoch"] == epoch + 1
            show(f"leader {how}, until a new task has run", statistics.median(times), "ms", target)
            show(f"  at worst, of {ROUNDS}", max(times), "ms", target)
        assert len(site.laptop.json("status", 1, "--containers")["containers"]) == 3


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
    """These demands keep the clusters just over 90% full, since some work waits for its hosts."""
    cases = {(10_000, 95): [], (1000, 95): [], (100_000, 101): [], (10_000, 120): [],
             (10_000, 95, 10_000): [], (10_000, 120, 10_000): []}
    for _ in range(3):
        for case, runs in cases.items():
            words = subprocess.check_output([BUILD / "tests/scheduler-bench", *map(str, case)],
                                            text=True).split()
            runs.append((float(words[0]), int(words[-2].rstrip("%"))))
    rates = {}
    for case, runs in cases.items():
        nodes, demand, *users = case
        rates[case], full = statistics.median_low(runs)
        assert full >= 90 or nodes < 10_000, (nodes, full)
        among = f" among {users[0]} users" if users else ""
        show(f"placements on {nodes} nodes{among}, {demand}% asked for, {full}% full",
             rates[case], "/s", least=250_000 if (nodes, demand) == (10_000, 95) else None)
    show("a placement's cost on 100,000 nodes, over that on 10,000",
         rates[10_000, 95] / rates[100_000, 101], "times", 2)


def measured(*command):
    """Its output, seconds and peak MiB."""
    start = time.perf_counter()
    child = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
    output = child.stdout.read()
    _, status, usage = os.wait4(child.pid, 0)
    assert status == 0
    return output, time.perf_counter() - start, usage.ru_maxrss / 1024


def bench_simulate():
    here = os.path.dirname(__file__)
    output, seconds, memory = measured(BUILD / "heddle", "simulate", f"{here}/day.toml", "--json",
                                       "--config", f"{here}/day_queues.toml")
    report = json.loads(output)
    [day] = report["runs"]
    assert day["containers_finished"] == report["containers"] >= 1_000_000
    assert day["span_s"] >= 86_400 and day["preempted"] > 0 and not day["notes"]
    used = day["utilisation_percent"]["cores"] / 100 * report["capacity"]["cores"] * day["span_s"]
    assert abs((day["work_done"]["core_s"] + day["work_lost"]["core_s"]) / used - 1) < 1e-4
    show(f"simulate a day of 1,000 nodes, in {memory:.0f} MiB", seconds, "s", 60)
    times = [replay_gangs(jobs) for jobs in (10_000, 20_000)]
    show("simulate 10,000 gang jobs with a deep backlog", times[0], "s", 10)
    show("twice as many, beside that", times[1] / times[0], "times", 2.4)


def replay_gangs(count):
    """Seconds for gangs of up to all 256 nodes, which come a hundred times too fast for them."""
    jobs = [(3600 * (1 + job * 7 % 10), 2 ** (job * 5 % 9)) for job in range(1, count + 1)]
    with tempfile.NamedTemporaryFile("w", suffix=".swf") as log:
        print("; MaxNodes: 256", file=log)
        for job, (lasts, size) in enumerate(jobs, 1):
            print(job, 60 * job, -1, lasts, size, *[-1] * 5, 1, *[-1] * 7, file=log)
        log.flush()
        output, seconds, _ = measured(BUILD / "heddle", "simulate", log.name, "--json")
    [replay] = json.loads(output)["runs"]
    assert replay["jobs_completed"] == count and not replay["notes"]
    assert replay["work_done"]["core_s"] == sum(lasts * size for lasts, size in jobs)
    return seconds


def run_on_release(name):
    result = subprocess.run([sys.executable, "-B", sys.argv[0], name], capture_output=True,
                            text=True, env={**os.environ, "HEDDLE_PROGRAMS": RELEASED,
                                            "HEDDLE_RELEASED_PROGRAMS": ""})
    print(textwrap.indent(result.stdout, "released: "), end="", flush=True)
    if result.returncode != 0:  # It may lack a feature that the benchmark uses.
        print(f"released: {name} failed: {result.stderr.strip().splitlines()[-1]}", flush=True)


def run_chosen(functions, prefix):
    benches = {name.removeprefix(prefix): bench for name, bench in functions.items()
               if name.startswith(prefix)}
    for name in sys.argv[1:] or benches:
        if name not in benches:
            sys.exit(f"there is no benchmark '{name}'; the choices are {', '.join(benches)}")
        if RELEASED:
            run_on_release(name)
        benches[name]()


if __name__ == "__main__":
    run_chosen(globals(), "bench_")
