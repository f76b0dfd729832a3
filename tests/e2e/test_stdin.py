"""One attached task reads the caller's stdin, and takes no more of it than it reads."""
import hashlib
import os
import pty
import random
import socket
import subprocess
import sys

import pytest

from harness import finish, kill9, until


def shell(cluster, script):
    result = finish(cluster.spawn("bash", "-c", script))
    assert result.returncode == 0, result.stderr
    return result.stdout


def drain_its_node(cluster, app=1):
    node = cluster.json("status", app, "--containers")["containers"][-1]["node"]
    cluster.ok("admin", "drain", node, "--deadline", "now", "--wait")


def test_a_task_reads_pipes_files_and_devices(cluster):
    data = random.Random(1).randbytes(20_000_000)
    cluster.write("data", data)
    digest = hashlib.sha256(data).hexdigest() + "  -\n"
    assert shell(cluster, "seq 5 | heddle run -- wc -l") == "5\n"
    assert shell(cluster, "heddle run -- sha256sum <data") == digest
    assert shell(cluster, "cat data | heddle run -- cat /dev/stdin | sha256sum") == digest
    assert shell(cluster, "heddle run -- head -c 300000 </dev/zero | wc -c") == "300000\n"
    assert shell(cluster, ": | heddle run -- wc -c; heddle run -- wc -c <&-") == "0\n0\n"
    assert shell(cluster, "heddle run -- echo unread </tmp") == "unread\n"


def test_input_is_streamed_through_a_socket_and_a_restart(idle):
    cluster = idle.up()
    ours, theirs = socket.socketpair()
    run = cluster.start("run", "--", "cat", stdin=theirs)
    ours.sendall(b"one\n")
    assert run.stdout.readline() == "one\n"
    kill9(cluster.pid("manager"), cluster.pid("node-1"))
    ours.sendall(b"two\n")
    cluster.ok("up")
    ours.close()
    assert (finish(run).stdout, run.returncode) == ("two\n", 0)


@pytest.mark.parametrize("source", ["{{ {} ; }} <list", "cat list | {{ {} ; }}"])
def test_only_what_the_task_reads_is_taken(cluster, source):
    cluster.write("list", "a\nb\nc\nd\n")
    loop = "while read x; do heddle run -- echo $x; done"
    assert shell(cluster, source.format(loop)) == "a\nb\nc\nd\n"
    pairs = "while read x; do heddle run -- sh -c 'read y; echo $0$y' $x; done"
    assert shell(cluster, source.format(pairs)) == "ab\ncd\n"
    others = "heddle run --array 1-2 -- cat; heddle run --detach -- cat >/dev/null; cat"
    assert shell(cluster, source.format(others)) == "a\nb\nc\nd\n"


@pytest.mark.parametrize("reader", [
    ["sh", "-c", "read x; echo $x"],
    *([sys.executable, "-c", f"import selectors; s = selectors.{kind}Selector(); s.register(0, 1); "
       "s.select(); print(input())"] for kind in ("Select", "Poll", "Epoll"))])
def test_a_terminal_is_read_only_for_a_task_that_waits_for_it(idle, reader):
    cluster = idle.up()
    keyboard, terminal = pty.openpty()
    os.write(keyboard, b"first\nsecond\n")
    cluster.ok("run", "--", "sleep", 0.2, stdin=terminal)
    assert cluster.ok("run", "--", *reader, stdin=terminal) == "first\n"
    os.write(keyboard, b"\x04")
    assert cluster.ok("run", "--", "cat", stdin=terminal) == "second\n"


@pytest.mark.parametrize("source", ["{} <numbers", "cat numbers | {}"])
def test_a_retry_gets_the_same_input(cluster, source):
    numbers = cluster.write("numbers", "".join(f"{n}\n" for n in range(200_000)))
    task = "if mkdir tried; then head -c 500000; exit 1; fi; cat"
    command = source.format(f"heddle run --retries 1 -- sh -c '{task}'")
    assert shell(cluster, command) == numbers.read_text()


def test_a_task_that_is_moved_gets_the_same_input(cluster):
    run = cluster.start("run", "--", "cat", stdin=subprocess.PIPE)
    print("before", file=run.stdin, flush=True)
    assert run.stdout.readline() == "before\n"
    drain_its_node(cluster)
    print("after", file=run.stdin, flush=True)
    assert (finish(run).stdout, run.returncode) == ("after\n", 0)
    assert cluster.ok("logs", 1) == "before\nafter\n"


def test_input_that_cannot_be_repeated_fails_the_run(cluster):
    retry = "heddle run --retries 1 -- sh -c 'wc -l; mkdir $0 || exit 0; echo 6 >>five; exit 1'"
    assert shell(cluster, "seq 5 | TMPDIR=/nonexistent heddle run -- wc -l") == "5\n"
    for script, cause in [(f"seq 5 | TMPDIR=/nonexistent {retry} a", "cannot be repeated"),
                          (f"seq 5 >five; {retry} b <five", "has changed")]:
        result = finish(cluster.spawn("bash", "-c", script))
        assert (result.returncode, result.stdout) == (1, "") and cause in result.stderr


def test_a_file_may_grow_under_its_task_but_not_change(cluster):
    numbers = "seq 100000 >f; heddle run -- sh -c 'read _; seq 500001 600000 {}f; wc -l' <f"
    assert shell(cluster, numbers.format(">>")) == "199999\n"
    result = finish(cluster.spawn("bash", "-c", numbers.format(">")))
    assert (result.returncode, result.stdout) == (1, "") and "has changed" in result.stderr
    assert shell(cluster, "seq 3 >f; heddle run -- sort -r -o f <f; cat f") == "3\n2\n1\n"


def test_a_task_whose_sender_dies_fails_rather_than_take_a_part_for_the_whole(cluster):
    go = cluster.fifo("go")
    runs = [cluster.start("run", "--name", name, "--", "sh", "-c", script, stdin=subprocess.PIPE)
            for name, script in [("reads", "cat"), ("works", f"head -n 1; read _ <{go}")]]
    for run in runs:
        print("part", file=run.stdin, flush=True)
        assert run.stdout.readline() == "part\n"
        run.kill()
    numbers = {app["name"]: app["number"] for app in cluster.json("apps")}
    result = cluster.call("wait", numbers["reads"])
    assert result.returncode == 1 and "needed more of its stdin" in result.stderr
    go.release()
    cluster.ok("wait", numbers["works"])


def test_two_users_each_feed_their_own_task(shared):
    cluster = shared.up()
    runs = {user: cluster.start("run", "--", "cat", "/dev/stdin", user=user, stdin=subprocess.PIPE)
            for user in ("daemon", "bin")}
    until(lambda: cluster.json("nodes")[0]["containers"] == 2)
    for user, run in runs.items():
        assert run.communicate(user) == (user, "")
