"""A real manager and store under hollow nodes, which share the machine's cores with it."""
import concurrent.futures
import contextlib
import json
import resource
import shutil
import signal
import statistics
import subprocess
import tempfile
import threading
import time

from bench import (cpu_seconds, mebibytes, milliseconds, run_chosen, show, store_bytes,
                   temporary_cluster)
from harness import ROOT, finish
from hosts import Etcd, Host, free_port
from web import Web

NODES = 5000
NODES_PER_PROCESS = 10_000
CONSOLE_PAGES = [("overview", "history?seconds=3600", "queues"), ("overview", "apps?limit=50"),
                 ("overview", "queues", "preemptions"), ("overview", "nodes")]


class Hollow(Host):
    def __init__(self, cluster, nodes, cores, config):
        super().__init__(cluster, "manager")
        self.nodes = nodes
        config = cluster.write("heddle.toml", f'{config}\n[manager]\n'
                                              f'listen = "127.0.0.1:{free_port()}"')
        self.serve("heddle", "manager", "--log-level", "warning", "--config", config).await_answer()
        self.memory_alone = mebibytes(self.daemon.pid, "VmRSS")
        self.crowds = [self.spawn("hollow-nodes", min(nodes - first, NODES_PER_PROCESS), cores,
                                  first, stderr=subprocess.DEVNULL)
                       for first in range(0, nodes, NODES_PER_PROCESS)]
        self.await_overview(lambda overview: overview["nodes"]["running"] == nodes)
        self.await_calm()

    def await_overview(self, holds):
        while not holds(self.json("top")):
            assert all(crowd.poll() is None for crowd in self.crowds)
            time.sleep(0.1)

    def await_calm(self):
        """Until the last handshakes are over."""
        before = 0
        while (now := cpu_seconds(self.daemon.pid)) - before > 0.6:
            before = now
            time.sleep(1)

    def run_batch(self, tasks):
        """Containers a second, and the manager's microseconds of CPU for each."""
        cpu, start = cpu_seconds(self.daemon.pid), time.perf_counter()
        app = self.ok("run", "--detach", "--array", f"1-{tasks}", "--", "true").strip()
        assert self.start("wait", app).wait() == 0
        seconds, cpu = time.perf_counter() - start, cpu_seconds(self.daemon.pid) - cpu
        assert self.json("status", app)["tasks"]["succeeded"] == tasks
        return tasks / seconds, cpu / tasks * 1e6

    def require_no_node_doubted(self):
        assert "suspect" not in self.log(), self.log()[:1000]


@contextlib.contextmanager
def hollow_cluster(nodes=NODES, cores=32, config=""):
    with temporary_cluster() as cluster:
        hollow = Hollow(cluster, nodes, cores, config(cluster) if callable(config) else config)
        yield hollow
        hollow.daemon.kill()
        cluster.homes.remove(hollow.home)


def paced(hollow, rate, seconds, probed=False):
    """The master's report, and if `probed`, how long each `heddle info` took meanwhile."""
    master, answers = hollow.spawn("paced-master", rate, seconds), []
    while probed and master.poll() is None:
        answers.append(milliseconds(lambda: hollow.ok("info")))
        time.sleep(1)
    result = finish(master)
    assert result.returncode == 0, result.stderr
    report = json.loads(result.stdout)
    assert report["containers"] == rate * seconds
    return report, answers


def scale_throughput():
    with hollow_cluster() as hollow:
        show(f"the manager with {NODES} idle nodes", mebibytes(hollow.daemon.pid, "VmRSS"), "MiB")
        rounds = [{rate: paced(hollow, rate, 10)[0] for rate in (1000, 5000, 10_000)}
                  for _ in range(3)]
        for rate in rounds[0]:
            p50, p99 = (statistics.median(each[rate][rank] for each in rounds)
                        for rank in ("p50", "p99"))
            show(f"ask to grant at {rate}/s: median {p50:.1f} ms, and p99", p99, "ms", 5)
        rounds = [{tasks: hollow.run_batch(tasks) for tasks in (100_000, 1_000_000)}
                  for _ in range(3)]
        for tasks in rounds[0]:
            rate, cpu = statistics.median_low(each[tasks] for each in rounds)
            show(f"{tasks} containers in {tasks / rate:.1f} s", rate, "/s", least=40_000)
            show("the manager's CPU for each", cpu, "us", 25)
        show("the manager's peak so far", mebibytes(hollow.daemon.pid, "VmHWM"), "MiB")
        report, answers = paced(hollow, 2 * int(rate), 10, probed=True)
        show(f"asked for {2 * int(rate)}/s for 10 s: all have run after", report["seconds"], "s")
        show(f"heddle info meanwhile: median {statistics.median(answers):.0f} ms, and worst",
             max(answers), "ms")
        hollow.require_no_node_doubted()


def scale_memory():
    """Also recovery, since both want a full cluster."""
    with hollow_cluster(cores=200) as hollow:
        total = 0
        for tasks in (100_000, 900_000):
            total += tasks
            hollow.ok("run", "--detach", "--array", f"1-{tasks}", "--", "sleep", 9999)
            hollow.await_overview(lambda overview: overview["containers"] == total)
            hollow.await_calm()
            show(f"the manager with {total} running containers",
                 mebibytes(hollow.daemon.pid, "VmRSS"), "MiB", 1024)
            hollow.require_no_node_doubted()
            if total == tasks:
                recover(hollow, total)


def recover(hollow, containers):
    hollow.stop()
    start = time.perf_counter()
    hollow.serve().await_answer()
    hollow.ok("wait", hollow.ok("run", "--detach", "--", "true").strip())
    show("after kill -9, until a new task has run", time.perf_counter() - start, "s")
    hollow.await_overview(lambda overview: overview["nodes"]["running"] == NODES)
    show(f"until {NODES} nodes are back with {containers} containers",
         time.perf_counter() - start, "s")
    assert hollow.json("top")["containers"] == containers and "giving up" not in hollow.log()
    hollow.await_calm()
    hollow.output.write_text("")


def most_nodes():
    """Each needs one of the manager's descriptors, and the first 256 need two."""
    return min(50_000, resource.getrlimit(resource.RLIMIT_NOFILE)[1] // 1000 * 1000 - 2000)


def restart(hollow):
    """Seconds until every node is back, and the manager's and the nodes' CPU meanwhile."""
    def crowds_cpu():
        return sum(cpu_seconds(crowd.pid) for crowd in hollow.crowds)
    hollow.stop()
    start, theirs = time.perf_counter(), crowds_cpu()
    hollow.serve().await_answer()
    hollow.await_overview(lambda overview: overview["nodes"]["running"] == hollow.nodes)
    result = time.perf_counter() - start, cpu_seconds(hollow.daemon.pid), crowds_cpu() - theirs
    assert "giving up" not in hollow.log()
    hollow.await_calm()
    hollow.require_no_node_doubted()
    return result


def show_restarts(hollow, rounds, most=None):
    seconds, ours, theirs = statistics.median_low(restart(hollow) for _ in range(rounds))
    show(f"after kill -9, until all {hollow.nodes} nodes are back", seconds, "s", most)
    show(f"CPU for each: the node's {theirs / hollow.nodes * 1e6:.0f} us, and the manager's",
         ours / hollow.nodes * 1e6, "us")


def scale_restart():
    with hollow_cluster() as hollow:
        show_restarts(hollow, 3, most=5)


def scale_nodes():
    """As many nodes as the limit on open files allows, up to 50,000."""
    nodes, seconds = most_nodes(), 30
    with hollow_cluster(nodes) as hollow:
        pid = hollow.daemon.pid
        cpu = cpu_seconds(pid)
        time.sleep(seconds)
        share = (cpu_seconds(pid) - cpu) / seconds
        show(f"{nodes} idle nodes, at {share / nodes * 1e6:.1f} us a second each", 100 * share,
             "% core", 50)
        show("the manager's memory for each",
             (mebibytes(pid, "VmRSS") - hollow.memory_alone) * 1024 / nodes, "KiB")
        for command in (["top"], ["run", "--detach", "--", "true"]):
            show(f"heddle {command[0]}", statistics.median(
                milliseconds(lambda: hollow.ok(*command)) for _ in range(9)), "ms")
        hollow.require_no_node_doubted()
        show_restarts(hollow, 1)


def scale_array():
    with hollow_cluster(100) as hollow:
        for number, tasks in enumerate((100_000, 1_000_000, 10_000_000), 1):
            show(f"submitting {tasks} tasks to 3200 slots", milliseconds(lambda: hollow.ok(
                "run", "--detach", "--array", f"1-{tasks}", "--", "sleep", 9999)), "ms")
            hollow.await_overview(lambda overview: overview["containers"] == 3200)
            show("the manager then", mebibytes(hollow.daemon.pid, "VmRSS"), "MiB")
            hollow.ok("kill", number)


def scale_tasks():
    tasks, bad = 1_000_000, (7, 500_000, 999_998)
    with hollow_cluster(500) as hollow, tempfile.NamedTemporaryFile("w") as lines:
        lines.writelines("false\n" if line in bad else "true\n" for line in range(tasks))
        lines.flush()
        app = hollow.ok("run", "--detach", "--each-line", lines.name, "--", "{}").strip()
        assert hollow.start("wait", app).wait() == 1

        def find_failures():
            failed = hollow.json("tasks", app, "--state", "failed")
            assert [task["input"] for task in failed] == ["false"] * len(bad)

        def list_all():
            assert hollow.ok("tasks", app).count("\n") == tasks + 1

        show(f"finding {len(bad)} failures among {tasks} tasks",
             statistics.median(milliseconds(find_failures) for _ in range(5)), "ms", 100)
        show("listing them all", milliseconds(list_all) / 1000, "s")


def scale_store():
    """Containers end far out of order here, which leaves the store's blocks less full."""
    tasks = 300_000
    with hollow_cluster(1000) as hollow:
        hollow.run_batch(tasks)
        hollow.stop(signal.SIGTERM)
        show(f"the store, for each of {tasks} containers", store_bytes(hollow) / tasks, "bytes",
             300)


def scale_etcd(nodes=NODES, tasks=100_000, most_tasks=1_000_000):
    """The members share the cores too. Each store's cluster idles while the other runs."""
    members = []

    def on_three_members(cluster):
        members.extend(Etcd.members(cluster, 3))
        return f'store = "etcd://{",".join(member.address for member in members)}"'

    with hollow_cluster(nodes) as sqlite, hollow_cluster(nodes, config=on_three_members) as etcd:
        rounds = [[hollow.run_batch(tasks) for hollow in (sqlite, etcd)] for _ in range(3)]
        medians = [statistics.median_low(runs) for runs in zip(*rounds)]
        for store, (rate, cpu) in zip(("SQLite", "three members"), medians):
            show(f"{tasks} containers on {store}, {cpu:.0f} us of manager each", rate, "/s")
        show("etcd's rate, as a share of SQLite's", medians[1][0] / medians[0][0], "", least=0.5)
        show(f"{most_tasks} containers on three members", etcd.run_batch(most_tasks)[0], "/s")
        show("etcd's file after them all, with its history",
             max(member.status()["dbSize"] for member in members) / 2**20, "MiB", 2048)
        etcd.stop()
        shutil.rmtree(etcd.home / "manager/replica")
        show("a manager with no replica answers after",
             milliseconds(lambda: etcd.serve().await_answer()) / 1000, "s")
        assert etcd.json("status", 4)["tasks"]["succeeded"] == most_tasks
        assert etcd.json("admin", "inspect")["container_records"] >= most_tasks


def submit_many(web, apps, command_of):
    threads = 16

    def submit(first):
        connection = web.connect()
        for number in range(first, apps, threads):
            connection.request("POST", "/api/v1/apps", json.dumps({"command": command_of(number)}),
                               web.headers)
            answer = json.load(connection.getresponse())
            assert "number" in answer, answer
    with concurrent.futures.ThreadPoolExecutor(threads) as pool:
        seconds = milliseconds(lambda: list(pool.map(submit, range(threads)))) / 1000
    show(f"submitting {apps} applications over HTTP", apps / seconds, "/s")


def scale_waiting(apps=99_999):
    """With the one that fills the node, that is all that a cluster takes."""
    with hollow_cluster(1, cores=1) as hollow:
        hollow.ok("run", "--detach", "--", "sleep", 9999)
        hollow.await_overview(lambda overview: overview["containers"] == 1)
        submit_many(Web(hollow), apps, lambda number: ["true", f"--seed={number}"])
        for when in ("", ", after a restart"):
            hollow.await_overview(lambda overview: overview["apps"]["pending"] == apps)
            hollow.await_calm()
            show(f"the manager with {apps} waiting applications{when}",
                 mebibytes(hollow.daemon.pid, "VmRSS"), "MiB", 250)
            hollow.stop()
            hollow.serve().await_answer()
        hollow.ok("kill", 1)
        assert hollow.start("wait", apps + 1).wait() == 0


def scale_history():
    apps = 100_000
    with hollow_cluster(100, config=f"history.applications = {apps}") as hollow:
        web = Web(hollow)
        submit_many(web, apps, lambda _: ["true"])
        hollow.await_overview(lambda overview: overview["apps"]["succeeded"] == apps)
        loads = [float(subprocess.check_output([ROOT / "tests/console/load-time",
                                                hollow.ok("ui").strip()])) for _ in range(5)]
        show("the applications page, with nothing cached", statistics.median(loads), "ms", 1000)
        show("searching and sorting them all", statistics.median(milliseconds(
            lambda: web.get("/api/v1/apps?search=tru&sort=name")) for _ in range(5)), "ms")
        show("the manager then", mebibytes(hollow.daemon.pid, "VmRSS"), "MiB")


@contextlib.contextmanager
def open_consoles(hollow, count):
    """Each reads the events that a page of the console watches."""
    web, heard = Web(hollow), set()

    def watch(number):
        paths = CONSOLE_PAGES[number % len(CONSOLE_PAGES)]
        query = "&".join(f"watch=/api/v1/{path}" for path in paths)
        with web.open("GET", f"/api/v1/events?{query}") as events, contextlib.suppress(Exception):
            while events.status == 200 and events.read1(2**20):
                heard.add(number)
    watchers = [threading.Thread(target=watch, args=[number]) for number in range(count)]
    for watcher in watchers:
        watcher.start()
    yield
    assert len(heard) == count and all(watcher.is_alive() for watcher in watchers)
    hollow.ok("token", "--revoke", hollow.json("token", "--list")[0]["id"])


def scale_consoles():
    with hollow_cluster(1000) as hollow:
        rates = {0: [], 20: []}
        for _ in range(5):
            for count, runs in rates.items():
                with open_consoles(hollow, count):
                    runs.append(hollow.run_batch(100_000)[0])
        alone, watched = map(statistics.median, rates.values())
        show(f"20 consoles on 1000 nodes: {watched:.0f}/s against {alone:.0f}/s, a loss of",
             100 * (1 - watched / alone), "%", 10)


if __name__ == "__main__":
    run_chosen(globals(), "scale_")
