"""One cluster of nine hosts meets every fault in turn, under batch and demandspike load."""
import collections
import json
import os
import signal
import sys
import threading

import pytest

from deployment import temporary_site
from harness import ROOT, finish, until

TASKS = 20


class Load:
    """Submits small batches, one after another, and remembers those that were acknowledged."""

    def __init__(self, site):
        self.site, self.laptop = site, site.laptop
        self.runs = site.cluster.write("runs", "")
        self.lines = site.cluster.write("lines", "".join(f"{n}\n" for n in range(TASKS)))
        self.script = site.cluster.write("task", f"""
            echo $HEDDLE_APP_ID $1 $HEDDLE_CONTAINER_ID >>{self.runs}; sleep 0.1; echo $1""")
        self.acknowledged, self.finished = [], 0
        self.stopping = False
        self.thread = threading.Thread(target=self.submit_all, daemon=True)
        self.thread.start()

    def submit_all(self):
        while not self.stopping:
            result = self.laptop.call("run", "--detach", "--cores", 0.5, "--memory", "32M",
                                      "--file", self.script, "--each-line", self.lines,
                                      "--", "sh", "task")
            if result.returncode == 0:
                self.acknowledged.append(result.stdout.strip())
                self.finished += self.laptop.call("wait", self.acknowledged[-1]).returncode == 0

    def await_progress(self):
        """Until a batch that was submitted after this moment has succeeded."""
        goal = self.finished + 2
        until(lambda: self.laptop.call("info") and self.finished >= goal)

    def stop(self):
        self.stopping = True
        self.thread.join()


def kill_the_leader(site, load):
    leader = site.leader()
    leader.stop()
    load.await_progress()
    leader.serve().await_answer()


def freeze_the_leader(site, load):
    leader = site.leader()
    leader.daemon.send_signal(signal.SIGSTOP)
    load.await_progress()
    leader.daemon.send_signal(signal.SIGCONT)
    assert leader.await_answer() is not site.leader()


def cut_the_leader_off_from_etcd(site, load):
    leader = site.leader()
    site.network.cut_off(leader, site.members)
    until(lambda: site.leader() is not leader)
    load.await_progress()
    site.network.heal(leader)
    leader.await_answer()


def cut_the_leader_off_from_everyone(site, load):
    leader = site.leader()
    site.network.cut_off(leader)
    load.await_progress()
    site.network.heal(leader)
    leader.await_answer()


def have_the_leader_taken_for_dead(site, load):
    leader, standby = site.leader(), site.standby()
    site.await_watch()
    site.network.refuse(standby, leader)
    until(lambda: site.leader() is standby)
    load.await_progress()
    site.network.heal(standby)
    leader.await_answer()


def lose_a_member_and_then_the_quorum(site, load):
    site.members[0].stop()
    load.await_progress()
    leader = site.leader()
    terms = leader.log().count("no longer the leader")
    site.members[1].stop()
    until(lambda: leader.call("--version") and leader.log().count("no longer the leader") > terms)
    for member in site.members[:2]:
        member.serve()


def cut_off_a_node(site, load):
    site.network.cut_off(site.nodes[2])
    until(lambda: site.states()[2] == "lost")
    load.await_progress()
    site.network.heal(site.nodes[2])


def restart_every_daemon(site, load):
    for host in (*site.members, *site.managers, *site.nodes):
        host.stop(signal.SIGTERM)
        host.serve()
        if host in site.managers:
            host.await_answer()
        load.await_progress()


def start_demandspike(site):
    """Its report comes at Ctrl-C. It keeps off the node that will be lost."""
    sink = site.laptop.spawn(sys.executable, ROOT / "tests/cluster/target.py", site.laptop.ip)
    site.laptop.ok("admin", "drain", "node-3")
    spike = site.laptop.spawn("demandspike", "run", "--target", sink.stdout.readline().strip(),
                              "--rate", 100, "--duration", "20m", "--workers", 2, "--worker-cores",
                              0.5, "--json", "spike.json")
    until(lambda: [app["progress"] > 0 for app in site.laptop.json("apps")] == [True])
    site.laptop.ok("admin", "resume", "node-3")
    return sink, spike


def check_batches(site, load):
    listed = {app["id"]: app for app in site.laptop.json("apps")}
    runs = collections.defaultdict(list)
    for line in load.runs.read_text().splitlines():
        app, task, container = line.split()
        runs[app, task].append(container)
    for app in load.acknowledged:
        site.laptop.ok("wait", app)
        assert app in listed and site.laptop.ok("logs", app) == load.lines.read_text()
        containers = site.laptop.json("status", app, "--containers")["containers"]
        counted = {each["id"] for each in containers if each["exit"]["reason"] == "exited"}
        excused = {each["id"] for each in containers
                   if each["node"] == "node-3" and each["exit"]["reason"] == "lost"}
        assert len(counted) == TASKS
        for task in range(TASKS):
            ran = runs[app, str(task)]
            assert len(counted.intersection(ran)) == 1 == len([c for c in ran if c not in excused])


@pytest.mark.skipif(os.geteuid() != 0, reason="network namespaces need root")
def test_no_work_is_lost_or_doubled(tmp_path):
    with temporary_site(tmp_path) as site:
        sink, spike = start_demandspike(site)
        load = Load(site)
        try:
            for fault in (kill_the_leader, freeze_the_leader, cut_the_leader_off_from_etcd,
                          cut_the_leader_off_from_everyone, have_the_leader_taken_for_dead,
                          lose_a_member_and_then_the_quorum, cut_off_a_node, restart_every_daemon):
                print(fault.__name__)
                fault(site, load)
                site.await_nodes()
                load.await_progress()
        finally:
            load.stop()
        check_batches(site, load)

        lasting = site.laptop.json("status", 1, "--containers")["containers"]
        assert [each["state"] for each in lasting] == ["running"] * 3
        spike.send_signal(signal.SIGINT)
        finish(spike)
        sink.terminate()
        requests = json.loads((tmp_path / "spike.json").read_text())["requests"]
        assert requests["failed"] == 0 and finish(sink).stdout == f"{requests['sent']}\n"
