"""Memory that grows, the sizes that `status` suggests, and a queue's default time limit."""
import subprocess
import sys

from harness import finish
from web import Web

MIB = 2**20
# Prints its limit and its stdin, and then needs so many MiB.
EAT = ["--", sys.executable, "-Sc", """
import os, signal, sys
limit, need = int(os.environ["HEDDLE_MEMORY_MIB"]), int(os.environ.get("HEDDLE_TASK_INPUT", 80))
print(limit, sys.stdin.read(), flush=True)
held = b"x" * (need << 20)
if need > limit:
    signal.pause()
"""]


def test_only_the_run_with_enough_memory_is_the_answer(shared):
    cluster = shared.up()
    child = cluster.start("run", "--memory", "32M..1G", *EAT, stdin=subprocess.PIPE, user=1)
    assert child.communicate("input")[0] == "128 input\n" and child.returncode == 0
    [task] = cluster.json("tasks", 1)
    assert (task["runs"], task["failures"], task["memory_mib"]) == (3, 0, 128)
    assert " of 128 MiB" in cluster.ok("tasks", 1)

    shown = cluster.ok("status", 1, user=1)
    assert " of 32 MiB to 1 GiB, in 3 runs; 2 killed for memory" in shown
    sizing = Web(cluster).get("/api/v1/apps/1")["sizing"]
    assert 80 * MIB < sizing["peak_memory_bytes"] < 128 * MIB and sizing["mean_cores"] > 0
    suggested = shown.split("suggested")[1].splitlines()[0].split()
    assert suggested[2:] == ["--memory", f"{sizing['suggested']['memory_mib']}M"]
    cluster.ok("run", *suggested, *EAT, user=2)


def test_a_task_that_outgrows_the_top_fails_and_can_be_rerun_with_more(idle):
    cluster = idle.up()
    lines = cluster.write("needs", "1\n80\n")
    result = cluster.call("run", "--memory", "32M..48M", "--each-line", lines, *EAT)
    assert (result.returncode, result.stdout) == (1, "32 \n48 \n")
    assert "no size: a run was killed at 48 MiB" in cluster.ok("status", 1)
    again = cluster.call("rerun", 1, "--memory", "40M")
    assert "task 2 was killed: used" in again.stderr
    assert cluster.json("status", 2)["batch"]["max_memory_mib"] is None
    assert finish(cluster.spawn("sdk-calls", "range", 2)).stdout == "40 256 3 2 1 160\n"


def test_a_range_is_checked_wherever_it_is_given(idle):
    cluster = idle.up()
    assert "smaller size first" in cluster.refused("run", "--memory", "2G..1G", "--", "true")
    assert "no node is large enough" in cluster.refused("run", "--memory", "1G..8G", "--", "true")
    assert "one size" in cluster.refused("submit", "--memory", "1G..2G", "--", "true")
    web = Web(cluster)
    made = web.ok("POST", "/api/v1/apps",
                  {"command": ["true"], "memory": "64M..1G", "begin": "+1h"})
    assert made["sizing"]["max_memory_mib"] == 1024 and made["sizing"]["suggested"] is None
    assert "no node is large enough" in cluster.refused("update", 1, "--memory", "1G..8G")
    cluster.ok("update", 1, "--memory", "128M..2G")
    assert web.get("/api/v1/apps/1/spec")["batch"]["max_memory_mib"] == 2048
    changed = web.ok("POST", "/api/v1/apps/1/update", {"memory": "256M"})["sizing"]
    assert (changed["asked"]["memory_mib"], changed["max_memory_mib"]) == (256, None)


def test_a_default_time_limit_binds_work_that_names_none(idle):
    config = '[queues.default]\ndefault_time_limit = "1h"\n'
    wrong = idle.write("wrong.toml", config + 'max_time_limit = "1m"')
    assert "above the queue's max_time_limit" in idle.refused("config", "check", wrong)
    for key in ("default_time_limit", "max_time_limit"):
        zero = idle.write("zero.toml", f'queues.default.{key} = "0s"')
        assert 'write "none"' in idle.refused("config", "check", zero)
    cluster = idle.up(config=config)
    checked = cluster.json("config", "check", "heddle.toml")["queues"]
    assert [queue["default_time_limit_ms"] for queue in checked] == [None, 3_600_000]

    def limit(*command):
        app = cluster.ok(command[0], "--detach", *command[1:]).strip()
        cluster.call("wait", app)
        return cluster.json("status", app)["time_limit_ms"]
    assert limit("run", "--", "false") == 3_600_000
    assert limit("run", "--time-limit", "none", "--", "false") is None
    assert limit("rerun", 2) is None
    assert limit("rerun", 1, "--time-limit", "none") is None

    work = cluster.write("work.toml", '[[nodes]]\ncores = 1\nmemory = "1G"\n'
                                      '[[jobs]]\nduration = "3h"\n')
    result = cluster.call("simulate", work, "--config", "heddle.toml")
    assert "cut short by the queue's time limit" in result.stdout + result.stderr
    assert "1h00m" in result.stdout and "3h00m" not in result.stdout
