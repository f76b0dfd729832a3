"""Daemons whose wall clock jumps, under libfaketime. The machine's own clock is left alone."""
import glob
import ssl
import time

import pytest

from harness import until
from hosts import Host, free_port

LIBRARY = glob.glob("/usr/lib/*/faketime/libfaketimeMT.so.1")
pytestmark = pytest.mark.skipif(not LIBRARY, reason="libfaketime is not installed")


class Clock:
    def __init__(self, cluster, name, offset="+0"):
        self.file = cluster.folder / f"{name}.clock"
        self.set(offset)
        self.enter = ["env", f"LD_PRELOAD={LIBRARY[0]}", f"FAKETIME_TIMESTAMP_FILE={self.file}",
                      "FAKETIME_NO_CACHE=1", "FAKETIME_DONT_FAKE_MONOTONIC=1", "NO_FAKE_STAT=1",
                      "FAKETIME_DISABLE_SHM=1"]

    def set(self, offset):
        draft = self.file.with_suffix(".new")
        draft.write_text(offset)
        draft.rename(self.file)


def start_manager(cluster, clock=None):
    config = cluster.write("manager.toml", f'[manager]\nlisten = "127.0.0.1:{free_port()}"')
    return Host(cluster, "manager").serve(
        *(clock.enter if clock else []), "heddle", "manager", "--config", config).await_answer()


def start_node(manager, clock=None):
    config = manager.cluster.write("node.toml", "")
    node = Host(manager.cluster, "far").serve(
        *(clock.enter if clock else []), "heddle", "node", "--name", "far", "--config", config,
        "--join", manager.ok("admin", "join-token").strip())
    until(lambda: "running" in manager.ok("nodes"))
    return node


def let_the_manager_tick(manager):
    manager.ok("run", "--", "sleep", "1.2")


@pytest.mark.parametrize("offset", ["+100d", "-100d"])
def test_a_managers_jump_costs_no_credential_and_no_history(idle, offset):
    clock = Clock(idle, "manager")
    manager = start_manager(idle, clock)
    start_node(manager)
    early, late = Host(idle, "early"), Host(idle, "late")
    early.ok("login", manager.ok("admin", "issue", "daemon", "--expires", "1h").strip())
    manager.ok("run", "--", "true")
    clock.set(offset)
    secret = manager.ok("admin", "issue", "bin", "--expires", "1h").strip()
    assert len(early.json("apps")) == 1
    let_the_manager_tick(manager)
    clock.set("+0")
    let_the_manager_tick(manager)
    late.ok("login", secret)
    assert len(late.json("apps")) == 3
    assert "expire" not in [event["event"] for event in manager.audit()]


def test_a_manager_that_starts_during_a_jump_locks_nobody_out(idle):
    clock = Clock(idle, "manager")
    manager = start_manager(idle, clock)
    start_node(manager)
    manager.ok("run", "--", "true")
    manager.stop()
    clock.set("+100d")
    manager.serve().await_answer()
    secret = manager.ok("admin", "issue", "daemon").strip()
    host, port = manager.json("info")["address"].split(":")
    ssl.get_server_certificate((host, int(port)))
    clock.set("+0")
    laptop = Host(idle, "laptop")
    laptop.ok("login", secret)
    let_the_manager_tick(manager)
    assert len(laptop.json("apps")) == 2


def test_a_credential_from_a_jump_expires_though_the_stored_time_was_stale(idle):
    clock = Clock(idle, "manager", "-30")
    manager = start_manager(idle, clock)
    manager.stop()
    clock.set("+100d")
    manager.serve().await_answer()
    secret = manager.ok("admin", "issue", "sys", "--expires", "1s").strip()
    clock.set("+0")
    until(lambda: "expire" in [event["event"] for event in manager.audit()])
    assert "has expired" in Host(idle, "laptop").refused("login", secret)


def test_a_nodes_credential_that_a_jump_renewed_comes_back(idle):
    clock = Clock(idle, "manager")
    manager = start_manager(idle, clock)
    start_node(manager)

    def days_left():
        (node,) = [row for row in manager.json("admin", "credentials") if row["name"] == "far"]
        return (node["expires_ms"] / 1000 - time.time()) / 86_400

    clock.set("+100d")
    until(lambda: days_left() > 189)
    clock.set("+0")
    until(lambda: 89 < days_left() < 91)


def test_a_nodes_jump_costs_no_log_and_is_no_running_time(idle):
    clock, manager = Clock(idle, "far"), start_manager(idle)
    node, told, go = start_node(manager, clock), idle.fifo("told"), idle.fifo("go")
    manager.ok("run", "--", "echo", "kept")
    manager.ok("run", "--detach", "--", "sh", "-c", f"echo >{told}; read _ <{go}")
    told.read()
    clock.set("+100d")
    go.release()
    manager.ok("wait", 2)
    (container,) = manager.json("status", 2, "--containers")["containers"]
    # A node that finds its disk full removes every log that is ten minutes old.
    node.stop()
    idle.write("node.toml", '[node]\nmin_free_disk = "1000T"')
    node.serve(*node.command[len(clock.enter):])
    until(lambda: "unhealthy" in manager.ok("nodes"))
    clock.set("+0")
    assert manager.ok("logs", 1) == "kept\n"
    assert container["finished_ms"] - container["started_ms"] < 600_000
