"""Managers on etcd are upgraded one at a time, the standby first."""
import signal

from harness import until
from hosts import Etcd
from installation import PRESENT, Machine
from test_etcd import with_node
from test_failover import Pair


def test_a_store_migrates_only_under_a_new_leader_and_no_old_manager_leads_it(cluster, released):
    etcd = Etcd(cluster)
    pair = Pair(cluster, etcd)
    old, new = (Machine(cluster, host.name).install(program)
                for host, program in zip(pair.managers, (released, PRESENT)))
    for machine, host in zip((old, new), pair.managers):
        machine.serve_heddle("manager", "--config", host.config).await_answer()

    def head():
        return etcd.control("get", "/heddle:head", "--print-value-only").stdout

    def keys():
        return etcd.control("get", "--prefix", "/heddle:", "--keys-only").stdout
    large = [f"--env=V{number}={'y' * 100_000}" for number in range(9)]  # It has several parts.
    with_node(old).ok("run", "--detach", *large, "--", "sleep", 600)
    assert new.json("admin", "inspect")["app_records"] == 1 and head().startswith("1 1 ")

    old.stop(signal.SIGTERM)
    assert new.json("info")["leader"] == pair.addresses[1] and head().startswith("2 2 ")
    assert "has store format 2, and this Heddle reads format 1" in old.call(
        "manager", "--config", pair.managers[0].config).stderr
    until(lambda: "records/" not in keys())

    old.install(PRESENT).serve_heddle("manager", "--config", pair.managers[0].config).await_answer()
    new.stop()
    assert [app["number"] for app in old.json("apps")] == [1]
    assert old.json("admin", "inspect")["spec_records"] == 1
