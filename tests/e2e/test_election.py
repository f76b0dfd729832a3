"""When the leader is replaced, and when it is not. With a lease of ten minutes, none runs out."""
import contextlib
import re
import signal
import socket
import threading
import time

import pytest

from harness import finish, open_files, until
from hosts import Etcd
from test_failover import Pair
from web import Web


class Forwarder:
    """A TCP proxy on loopback. It holds each answer back for `delay` seconds."""

    def __init__(self, target):
        host, port = target.split(":")
        self.target, self.delay, self.delayed = (host, int(port)), 0, threading.Semaphore(0)
        self.sockets = [socket.create_server(("127.0.0.1", 0))]
        self.address = f"127.0.0.1:{self.sockets[0].getsockname()[1]}"
        threading.Thread(target=self.accept_all, daemon=True).start()

    def accept_all(self):
        with contextlib.suppress(OSError):
            while True:
                near, far = self.sockets[0].accept()[0], socket.socket()
                self.sockets += [near, far]
                far.connect_ex(self.target)
                for ends in (near, far, False), (far, near, True):
                    threading.Thread(target=self.copy, args=ends, daemon=True).start()

    def copy(self, source, sink, is_answer):
        with contextlib.suppress(OSError):
            while data := source.recv(1 << 16):
                if is_answer and self.delay and data.startswith(b"HTTP/"):
                    time.sleep(self.delay)
                    self.delayed.release()
                sink.sendall(data)
        with contextlib.suppress(OSError):
            sink.shutdown(socket.SHUT_RDWR)

    def close(self):
        for each in self.sockets:
            with contextlib.suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)
            each.close()


@pytest.fixture
def pair(idle):
    return Pair(idle, Etcd(idle))


def edit_configs(pair, edit):
    for manager in pair.managers:
        manager.config.write_text(edit(manager.config.read_text()))


def await_watching(standby):
    until(lambda: standby.call("--version") and "watching the leader" in standby.log())


def count_sockets(host):
    return sum("socket:" in file for file in open_files(host.daemon.pid))


def test_a_killed_leader_is_replaced_at_once_and_a_stalled_one_keeps_its_nodes(pair):
    edit_configs(pair, lambda text: text + '\nlease = "10m"')
    first, second = pair.start()
    await_watching(second)
    first.ok("run", "--", "true")

    before = count_sockets(pair.node)
    first.daemon.send_signal(signal.SIGSTOP)
    until(lambda: first.call("--version") and count_sockets(pair.node) > before)
    first.daemon.send_signal(signal.SIGCONT)
    first.ok("run", "--", "true")
    assert pair.node.log().count("registered with") == 1

    first.stop()
    second.ok("run", "--", "true")
    assert f"no longer listens at {pair.addresses[0]}" in second.log()

    second.stop()  # No standby sees this, but the next manager in that home knows.
    assert second.serve().await_answer().json("info")["epoch"] == 3


def test_a_leader_that_is_wrongly_taken_for_dead_admits_nobody(pair):
    with contextlib.closing(Forwarder(pair.addresses[0])) as proxy:
        edit_configs(pair, lambda text: text.replace(f"['{pair.addresses[0]}'",
                                                     f"['{proxy.address}'") + '\nlease = "10m"')
        first, second = pair.start()
        await_watching(second)
    assert second.ok("run", "--", "echo", "moved") == "moved\n"
    assert first.json("status", 1)["state"] == "succeeded"
    assert "its lease was revoked" in first.log()


def test_peers_leave_a_frozen_leader_as_soon_as_another_leads(pair):
    first, second = pair.start()
    told, gate = pair.cluster.fifo("told"), pair.cluster.fifo("gate")
    run = second.start("run", "--", "sh", "-c", f"echo >{told}; read _ <{gate}; echo done")
    told.read()
    web = Web(second)
    web.url = re.search(r"http: serving (\S+)", second.log())[1]
    assert web.call("GET", "/api/v1/apps/1").status == 200  # The standby keeps this connection.
    first.daemon.send_signal(signal.SIGSTOP)
    gate.release()
    assert web.call("GET", "/api/v1/apps/1").status == 200
    result = finish(run)
    assert (result.returncode, result.stdout, result.stderr) == (0, "done\n", "")
    assert "another has taken over" in pair.node.log()


def test_a_slow_etcd_costs_the_leader_nothing(idle):
    etcd = Etcd(idle)
    with contextlib.closing(Forwarder(etcd.address)) as proxy:
        etcd.address = proxy.address
        first, _ = Pair(idle, etcd).managers
        first.serve("heddle", "manager", "--config", first.config).await_answer()
        proxy.delay = 0.6
        deadline = time.monotonic() + 3  # A whole lease.
        while time.monotonic() < deadline:
            assert proxy.delayed.acquire(timeout=10)
        proxy.delay = 0
        assert first.json("info")["epoch"] == 1 and "no longer the leader" not in first.log()
