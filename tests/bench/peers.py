"""Short tasks on 16 slots, beside whichever of Slurm, Nomad, Dask and Ray is on the PATH."""
import contextlib
import os
import pathlib
import shutil
import statistics
import subprocess

from bench import RELEASED, milliseconds, run, show, temporary_cluster
from chart import bar_chart
from harness import BUILD

PEERS = pathlib.Path(__file__).with_name("peers")
ONLY_LOOPBACK = ["unshare", "--map-root-user", "--net", "sh", "-c",
                 'ip link set lo up && exec "$@"', "-"]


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


@contextlib.contextmanager
def heddle(programs):
    with temporary_cluster(programs) as cluster:
        cluster.up(cores=16, memory="16G")
        yield lambda tasks: milliseconds(lambda: run(
            cluster, "heddle", "run", *(["--array", f"1-{tasks}"] * (tasks > 1)), "--", "true"))


def in_python_of(program, script, *wrapper):
    python = pathlib.Path(shutil.which(program)).with_name("python")
    return lambda tasks: float(subprocess.check_output(  # Its own warnings may come first.
        [*wrapper, python, PEERS / script, str(tasks)]).split()[-1])


def main():
    with contextlib.ExitStack() as clusters, contextlib.ExitStack() as peers:
        scratch = clusters.enter_context(temporary_cluster())
        scratch.folder.chmod(0o755)
        ours = {name: clusters.enter_context(heddle(programs))
                for name, programs in [("Heddle", BUILD), ("Released", RELEASED)] if programs}
        managers = {name.title(): peers.enter_context(started(name, scratch.folder))
                    for name, program in [("slurm", "srun"), ("nomad", "nomad")]
                    if shutil.which(program)}
        groups = {"One task, from submit to exit": compare(1, 15, ours | managers),
                  "500 tasks on 16 slots": compare(500, 3, ours | managers)}
        peers.close()
        lighter = {"xargs": lambda tasks: milliseconds(
            lambda: run(scratch, "xargs", "-P16", "-n1", "true", input=b"x\n" * tasks))}
        if shutil.which("dask"):
            lighter["Dask"] = in_python_of("dask", "dask_tasks.py")
        if shutil.which("ray"):
            lighter["Ray"] = in_python_of("ray", "ray_tasks.py", *ONLY_LOOPBACK)
        groups["5,000 tasks on 16 slots"] = compare(5000, 3, ours | lighter)
        compare(50_000, 1, ours)
    for times in groups.values():
        times.pop("Released", None)
    (BUILD / "peers.svg").write_text(bar_chart(groups))


if __name__ == "__main__":
    main()
