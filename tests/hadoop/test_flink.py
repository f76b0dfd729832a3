import shutil

from clients import FLINK, HERE, QUICK_JVM
from harness import finish


def run(cluster, *command, **options):
    result = finish(cluster.spawn(*command, **options))
    assert result.returncode == 0, result.stdout + result.stderr


def assemble_flink(home):
    """conda-forge has its scripts and its jars in two packages."""
    scripts, = FLINK.glob("lib/python*/site-packages/pyflink")
    for part in (scripts / "bin", scripts / "conf", FLINK / "pyflink/bin"):
        shutil.copytree(part, home / part.name, dirs_exist_ok=True)
    shutil.copytree(FLINK / "pyflink/lib", home / "lib")
    (home / "log").mkdir()
    return home


def test_a_job_runs_in_application_mode(cluster):
    home = assemble_flink(cluster.folder / "flink")
    run(cluster, "javac", "-proc:none", "-cp", f"{home}/lib/*", "-d", "job", HERE / "FlinkJob.java")
    run(cluster, "jar", "cfe", "job.jar", "FlinkJob", "-C", "job", ".")
    settings = {"yarn.staging-directory": cluster.folder.as_uri(), "parallelism.default": 2,
                "jobmanager.memory.process.size": "800m", "taskmanager.memory.process.size": "1g",
                "env.java.opts.jobmanager": QUICK_JVM, "env.java.opts.taskmanager": QUICK_JVM}
    run(cluster, home / "bin/flink", "run", "-t", "yarn-application",
        *(f"-D{name}={value}" for name, value in settings.items()),
        "job.jar", cluster.folder / "sums")
    cluster.ok("wait", 1)
    assert (cluster.folder / "sums").read_text() == "{0=166833, 1=166167, 2=166500}"
    assert len(cluster.json("status", 1, "--containers")["containers"]) == 3
    assert "switched from state RUNNING to FINISHED" in cluster.ok("logs", 1, "--stderr")
