"""Measures demandspike against its targets, beside wrk and k6. It needs two cores: nginx has the
first, and the generator the second. K6 names the k6 program, if that is not on the PATH."""
import json
import os
import re
import shutil
import signal
import statistics
import subprocess
import time

from bench import run_chosen, show, temporary_cluster
from harness import read_proc, until
from spike_rig import Nginx, Run, processes

ROUNDS = 5
SECONDS = 5
CONNECTIONS = 64
SERVER_CORE, CLIENT_CORE = sorted(os.sched_getaffinity(0))[:2]
PINNED = {"preexec_fn": lambda: os.sched_setaffinity(0, {CLIENT_CORE})}


def nginx_for(cluster, **options):
    return Nginx(cluster, keepalive=10**9, prefix=("taskset", "-c", SERVER_CORE), **options)


def peak_mib(process, pids):
    """The most memory that any of `pids()` has held by the time that `process` ends."""
    until(pids)
    watched, peak = pids(), 0
    while process.poll() is None:
        for pid in watched:
            found = re.search(rb"VmHWM:\s+(\d+)", read_proc(pid, "status"))
            peak = max(peak, int(found[1]) / 1024 if found else 0)
        time.sleep(0.1)
    return peak


def with_demandspike(cluster, url, *options):
    run = Run(cluster, "--target", url, "--workers", 1, "--insecure", *(options or (
        "--concurrency", CONNECTIONS, "--duration", f"{SECONDS}s")))
    until(lambda: processes(cluster, "worker"))
    os.sched_setaffinity(processes(cluster, "worker")[0], {CLIENT_CORE})
    peak = peak_mib(run.process, lambda: processes(cluster, "worker"))
    assert run.end().requests["failed"] == 0
    return run.report["rate"]["achieved"], peak


def with_wrk(cluster, url):
    wrk = cluster.spawn("wrk", "-t1", f"-c{CONNECTIONS}", f"-d{SECONDS}s", url, **PINNED)
    peak = peak_mib(wrk, lambda: [wrk.pid])
    report = wrk.stdout.read()
    assert "errors" not in report and "Non-2xx" not in report
    return float(re.search(r"Requests/sec:\s+(\S+)", report)[1]), peak


def find_k6():
    return os.environ.get("K6") or shutil.which("k6")


def with_k6(cluster, url):
    script = cluster.write("k6.js", f"""import http from "k6/http";
        export const options = {{discardResponseBodies: true, insecureSkipTLSVerify: true}};
        export default function () {{ http.get("{url}"); }}""")
    k6 = cluster.spawn(find_k6(), "run", "--quiet", "--no-usage-report", "--address=", "--vus",
                       CONNECTIONS, "--duration", f"{SECONDS}s", "--summary-export", "k6.json",
                       script, stdout=subprocess.DEVNULL, env={"HOME": str(cluster.folder)},
                       **PINNED)
    peak = peak_mib(k6, lambda: [k6.pid])
    metrics = json.loads((cluster.folder / "k6.json").read_text())["metrics"]
    assert metrics["http_req_failed"]["value"] == 0
    return metrics["http_reqs"]["rate"], peak


def compare(scheme):
    tools = {"demandspike": with_demandspike, "wrk": with_wrk}
    if find_k6():
        tools["k6"] = with_k6
    with temporary_cluster() as cluster:
        url = nginx_for(cluster.up(), log=False, tls=scheme == "https").url
        rounds = [[tool(cluster, url) for tool in tools.values()] for _ in range(ROUNDS)]
    medians = {}
    for name, runs in zip(tools, zip(*rounds)):
        rates, peaks = zip(*runs)
        medians[name] = statistics.median(rates)
        show(f"{name}, {scheme}, one core ({min(rates):.0f} to {max(rates):.0f})",
             medians[name], "/s")
        show(f"{name}, {scheme}: peak memory", max(peaks), "MiB", name == "demandspike" and 64)
    show(f"one worker over wrk, {scheme}", medians["demandspike"] / medians["wrk"], "times",
         least=0.8)


def bench_spike_http():
    compare("http")


def bench_spike_https():
    compare("https")


def bench_spike_pacing():
    for workers in (1, 3):
        with temporary_cluster() as cluster:
            nginx = nginx_for(cluster.up(nodes=3))
            run = Run(cluster, "--target", nginx.url, "--stages", "4s:2000,3s:20000,4s:2000",
                      "--workers", workers, lag="100ms").passes()
            assert run.requests["sent"] == len(nginx.stop())
        show(f"tenfold spike, {workers} at work: worst second's distance from plan",
             max(abs(second["answered"] / second["planned"] - 1) * 100
                 for second in run.report["seconds"] if second["planned"]), "%", 1)


def bench_spike_freeze():
    with temporary_cluster() as cluster:
        nginx = nginx_for(cluster.up(nodes=3))
        run = Run(cluster, "--target", nginx.url, "--rate", 1000, "--duration", "5s", lag="100ms")
        until(nginx.logged)
        time.sleep(2)
        nginx.process.send_signal(signal.SIGSTOP)
        time.sleep(1)
        nginx.process.send_signal(signal.SIGCONT)
        latency = run.passes().report["latency_ms"]
    for name, expected in (("p99", 950), ("p90", 500)):
        show(f"frozen for 1 s of 5: {name} is {latency[name]:.0f} ms, off {expected} by",
             abs(latency[name] - expected), "ms", 50)


def bench_spike_memory():
    with temporary_cluster() as cluster:
        url = nginx_for(cluster.up(), log=False).url
        for what, *load in (("100,000 requests", "--concurrency", 64, "--requests", 100_000),
                            ("3,000,000 requests", "--concurrency", 64, "--requests", 3_000_000),
                            ("a rate it cannot reach", "--rate", "5000k", "--duration", "5s")):
            show(f"a worker's peak memory: {what}", with_demandspike(cluster, url, *load)[1],
                 "MiB", 64)


if __name__ == "__main__":
    run_chosen(globals(), "bench_spike_")
