"""Counts changes of leader while two managers on three etcd members have all the work they can do.

It takes the number of minutes, which is 60 unless it is given.
"""
import os
import subprocess
import sys
import time

from bench import show
from deployment import temporary_site
from harness import until

NODES, TASKS = 500, 20_000


def count_terms(site):
    return sum(manager.log().count("elected leader") for manager in site.managers)


def main(minutes=60):
    if os.geteuid() != 0:
        return print("steady_leader: skipped, since network namespaces need root")
    with temporary_site() as site:
        for node in site.nodes:  # Real tasks would leave the manager mostly idle.
            site.laptop.ok("admin", "drain", node.name)
        crowd = site.leader().spawn("hollow-nodes", NODES, 32, stderr=subprocess.DEVNULL)
        until(lambda: site.laptop.json("top")["nodes"]["running"] == NODES)
        terms, start, containers = count_terms(site), time.monotonic(), 0
        while time.monotonic() - start < 60 * minutes:
            app = site.laptop.ok("run", "--detach", "--array", f"1-{TASKS}", "--", "true").strip()
            site.laptop.ok("wait", app)
            assert site.laptop.json("status", app)["tasks"]["succeeded"] == TASKS
            assert crowd.poll() is None
            containers += TASKS
        show(f"containers over {minutes:g} minutes, on three etcd members",
             containers / (time.monotonic() - start), "/s")
        show("nodes that were suspected",
             sum(manager.log().count("is suspect") for manager in site.managers), "")
        changes = count_terms(site) - terms
        show("changes of leader", changes, "")
        assert changes == 0, [line for manager in site.managers
                              for line in manager.log().splitlines() if "lea" in line]


if __name__ == "__main__":
    main(*map(float, sys.argv[1:]))
