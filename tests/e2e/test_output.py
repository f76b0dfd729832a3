"""Output is whole, or the command fails."""
import array
import fcntl
import os
import signal
import subprocess
import termios

import pytest

from harness import finish, kill9, until
from spike_rig import Server

LINES = 1_000_000
NUMBERS = "".join(f"{n}\n" for n in range(1, LINES + 1))


def is_full(pipe):
    waiting = array.array("i", [0])
    fcntl.ioctl(pipe, termios.FIONREAD, waiting)
    return waiting[0] > fcntl.fcntl(pipe, fcntl.F_GETPIPE_SZ) - 4096


def test_an_attached_batch_loses_nothing_past_the_cap(capped):
    result = capped.call("run", "--array", "1-3", "--", "sh", "-c",
                         f"echo $HEDDLE_TASK_INDEX; seq {LINES}; seq {LINES} >&2")
    assert result.returncode == 0 and result.stderr == 3 * NUMBERS
    assert result.stdout == "".join(f"{task}\n{NUMBERS}" for task in (1, 2, 3))


def test_of_long_retries_only_the_run_that_counted_is_printed(capped):
    script = f"if mkdir tried 2>&-; then yes | head -c 9000000; exit 1; fi; seq {LINES}"
    assert capped.ok("run", "--retries", 1, "--", "sh", "-c", script) == NUMBERS


def test_a_paused_batch_goes_on_after_a_restart(capped):
    run = capped.start("run", "--array", "1-6", "--", "seq", LINES)
    until(lambda: is_full(run.stdout))
    kill9(capped.pid("manager"), capped.pid("node-1"))
    capped.ok("up")
    assert (finish(run).stdout == 6 * NUMBERS, run.returncode) == (True, 0)


def moved_run(cluster, printed, **options):
    """Runs a task that prints its node's name, and moves it. Also returns the second name."""
    node, go = cluster.fifo("node"), cluster.fifo("go")
    script = f"echo $HEDDLE_NODE; echo on $HEDDLE_NODE >&2; echo $HEDDLE_NODE >{node}; read _ <{go}"
    run = cluster.start("run", "--", "sh", "-c", script, **options)
    first = node.read()
    printed(run, first)
    cluster.ok("admin", "drain", first, "--deadline", "now", "--wait")
    second = node.read()
    go.release()
    return finish(run), second


@pytest.mark.parametrize("mode, joined", [("r+", False), ("a", True)])
def test_a_file_is_rewound_when_its_task_runs_again(cluster, mode, joined):
    out = cluster.write("out", "earlier\n")
    with open(out, mode) as file:
        file.seek(0, 2)
        result, node = moved_run(cluster, lambda run, node: until(lambda: node in out.read_text()),
                                 stdout=file, stderr=file if joined else subprocess.PIPE)
    first, *lines = out.read_text().splitlines()
    assert (result.returncode, first) == (0, "earlier")
    assert sorted(lines) == [node] + [f"on {node}"] * joined


def test_a_file_that_another_adds_to_is_not_rewound(cluster):
    out = cluster.write("out", "")
    with open(out, "a") as file:
        def add_a_line(run, node):
            until(lambda: node in out.read_text())
            print("neighbour", file=file, flush=True)
        result, _ = moved_run(cluster, add_a_line, stdout=file)
    assert result.returncode == 1 and out.read_text().splitlines()[1] == "neighbour"


def test_a_pipe_that_has_had_another_runs_output_fails(cluster):
    result, node = moved_run(cluster, lambda run, node: run.stdout.readline())
    assert result.returncode == 1 and "'heddle logs 1'" in result.stderr
    assert cluster.ok("logs", 1) == node + "\n"


def test_logs_follows_every_running_task_of_an_array(cluster):
    go = cluster.fifo("go")
    app = cluster.detach("--array", "1-3", "--", "sh", "-c",
                         f"i=$HEDDLE_TASK_INDEX; echo start $i; [ $i = 2 ] || read _ <{go}; "
                         "echo end $i")
    logs = cluster.start("logs", "-f", app)
    assert {logs.stdout.readline() for _ in range(4)} == {
        "start 1\n", "start 2\n", "end 2\n", "start 3\n"}
    go.release(2)
    assert sorted(finish(logs).stdout.splitlines()) == ["end 1", "end 3"] and logs.returncode == 0


def test_logs_follows_each_run_of_a_task_with_retries(cluster):
    go = cluster.fifo("go")
    script = f"echo >>runs; wc -l <runs; read _ <{go}; echo last words; [ $(wc -l <runs) = 2 ]"
    logs = cluster.start("logs", "-f", cluster.detach("--retries", 1, "--", "sh", "-c", script))
    assert logs.stdout.readline() == "1\n"
    go.release(2)
    result = finish(logs)
    assert (result.returncode, result.stdout) == (0, "last words\n2\nlast words\n")
    assert result.stderr == "heddle: task 0, run 2:\n"


def test_logs_separates_attempts_and_leaves_none_out(cluster):
    cluster.call("submit", "--attempts", 7, "--", "sh", "-c", "echo >>runs; wc -l <runs; exit 1")
    assert cluster.ok("logs", 1, stderr=subprocess.STDOUT) == "".join(
        f"heddle: attempt {n}:\n{n}\n" for n in range(1, 8))


def test_logs_prints_what_a_lost_container_left_on_its_node(idle):
    cluster = idle.up()
    app = cluster.detach("--", "sh", "-c", "mkdir ran 2>&- || exit 0; echo left; sleep 600")
    until(lambda: cluster.ok("logs", app) == "left\n")
    kill9(cluster.keeper("node-1"))
    cluster.ok("wait", app)
    lost = cluster.json("status", app, "--containers")["containers"][0]
    assert cluster.ok("logs", app, "--container", lost["id"]) == "left\n"


def test_slow_filters_of_the_output_finish_and_other_leftovers_are_named(cluster):
    script = "exec > >(sleep 1; sort) 2> >(sleep 1; cat >&2); echo b; echo a; echo oops >&2"
    result = cluster.call("run", "--", "bash", "-c", script)
    assert (result.returncode, result.stdout, result.stderr) == (0, "a\nb\n", "oops\n")
    assert cluster.ok("run", "--", "sh", "-c",
                      "mkfifo q; (sleep 1; cat) <q & exec >q; echo a") == "a\n"
    result = cluster.call("run", "--", "bash", "-c", "exec > >(sort); sleep 600 & echo a")
    assert (result.returncode, result.stdout) == (0, "a\n")
    assert "left 'sleep' running" in result.stderr


def test_a_task_whose_filter_is_cut_short_has_failed(cluster):
    result = cluster.call("run", "--time-limit", "1s", "--", "bash", "-c",
                          "exec > >(sleep 600; cat); echo lost")
    assert result.returncode == 124


@pytest.mark.parametrize("tasks", ["1-1", "1-2"])
def test_a_signal_is_heard_while_the_reader_is_stalled(cluster, tasks):
    script = f"seq {LINES}; [ $HEDDLE_TASK_INDEX = 1 -a {tasks} = 1-2 ] || sleep 600"
    run = cluster.start("run", "--array", tasks, "--", "sh", "-c", script, stderr=subprocess.STDOUT)
    until(lambda: is_full(run.stdout))
    run.send_signal(signal.SIGTERM)
    assert run.wait(timeout=60) == 130
    assert cluster.json("status", 1)["state"] == "killed"


def test_demandspike_hears_a_signal_while_the_reader_of_its_report_is_stalled(idle):
    outlet, inlet = os.pipe()
    fcntl.fcntl(inlet, fcntl.F_SETPIPE_SZ, 4096)
    with Server() as server:
        run = idle.spawn("demandspike", "run", "--target", server.url, "--local", "--rate", 100,
                         "--requests", 5, "--html", "-", stdout=inlet)
        until(lambda: is_full(outlet))
    run.send_signal(signal.SIGTERM)
    assert run.wait(timeout=60) == -signal.SIGTERM
