"""Short tasks on 16 slots, beside whichever of Slurm, Nomad and Dask is on the PATH."""
import contextlib
import os
import pathlib
import shutil
import statistics
import subprocess

from bench import milliseconds, run, show, temporary_cluster
from chart import bar_chart
from harness import BUILD

PEERS = pathlib.Path(__file__).with_name("peers")


@contextlib.contextmanager
def started(name, folder):
    def script(*words):
        return subprocess.check_output([PEERS / f"{name}.sh", *map(str, words)],
                                       env={**os.environ, "PEER_DIR": str(folder)})
    script("up")
    try:
        yield lambda tasks: float(script("one") if tasks == 1 else script("array", tasks))
    finally:
        script("down")


def compare(tasks, rounds, runners):
    times = {name: [] for name in runners}
    for _ in range(rounds):
        for name, runner in runners.items():
            times[name].append(runner(tasks))
    medians = {name: statistics.median(runs) for name, runs in times.items()}
    for name, median in medians.items():
        show(f"{tasks} of `true`, {name}: {median / medians['Heddle']:.2f} times Heddle's time",
             median, "ms")
    return medians


def main():
    with temporary_cluster() as cluster, contextlib.ExitStack() as peers:
        cluster.folder.chmod(0o755)
        cluster.up(cores=16, memory="16G")
        ours = {"Heddle": lambda tasks: milliseconds(lambda: run(
            cluster, "heddle", "run", *(["--array", f"1-{tasks}"] * (tasks > 1)), "--", "true"))}
        managers = {name.title(): peers.enter_context(started(name, cluster.folder))
                    for name, program in [("slurm", "srun"), ("nomad", "nomad")]
                    if shutil.which(program)}
        groups = {"One task, from submit to exit": compare(1, 15, ours | managers),
                  "500 tasks on 16 slots": compare(500, 3, ours | managers)}
        peers.close()
        lighter = {"xargs": lambda tasks: milliseconds(
            lambda: run(cluster, "xargs", "-P16", "-n1", "true", input=b"x\n" * tasks))}
        if dask := shutil.which("dask"):
            lighter["Dask"] = lambda tasks: float(subprocess.check_output(
                [pathlib.Path(dask).with_name("python"), PEERS / "dask_tasks.py", str(tasks)]))
        groups["5,000 tasks on 16 slots"] = compare(5000, 3, ours | lighter)
        compare(50_000, 1, ours)
    (BUILD / "peers.svg").write_text(bar_chart(groups))


if __name__ == "__main__":
    main()
