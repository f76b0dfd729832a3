"""YARN's ResourceManager REST API."""
import os
import pathlib
import re

import pytest

from harness import until
from web import Web

CLUSTER = "/ws/v1/cluster"


@pytest.fixture
def cluster(idle):
    return idle.up(nodes=2, config='[queues.default]\nguarantee = "25%"\n'
                                   '[queues.prod]\nguarantee = "75%"\n[queues."prod.etl"]')


@pytest.fixture
def web(cluster):
    return Web(cluster)


def test_the_cluster_its_nodes_and_its_queues(cluster, web):
    cluster.detach("--queue", "prod.etl", "--array", "1-3", "--", "sleep", 600)
    until(lambda: cluster.json("status", 1)["tasks"]["running"] == 3)
    info = web.get(f"{CLUSTER}/info")["clusterInfo"]
    assert (info["id"], info["haState"]) == (cluster.json("info")["cluster_time"], "ACTIVE")
    assert web.get(f"{CLUSTER}/metrics")["clusterMetrics"].items() >= {
        "appsRunning": 1, "containersAllocated": 3, "allocatedVirtualCores": 3, "totalMB": 4096,
        "availableVirtualCores": 1, "activeNodes": 2}.items()

    default, prod = web.get(f"{CLUSTER}/scheduler")["scheduler"]["schedulerInfo"]["queues"]["queue"]
    [etl] = prod["queues"]["queue"]
    assert (default["capacity"], prod["capacity"], etl["capacity"]) == (25, 75, 100)
    assert (etl["queueName"], etl["usedCapacity"], etl["numContainers"]) == ("etl", 100, 3)

    cluster.ok("admin", "drain", "node-2")
    [node] = web.get(f"{CLUSTER}/nodes?states=decommissioning")["nodes"]["node"]
    assert web.get(f"{CLUSTER}/nodes/{node['id']}")["node"]["state"] == "DECOMMISSIONING"


def test_applications_are_filtered_and_counted(cluster, web):
    cluster.ok("run", "--", "true")
    cluster.call("run", "--name", "bad", "--queue", "prod.etl", "--", "false")
    cluster.detach("--", "sleep", 600)
    until(lambda: cluster.json("status", 3)["state"] == "running")
    ended = cluster.json("status", 2)["finished_ms"]
    for query, numbers in {"": [1, 2, 3], "limit=2": [1, 2], "states=running,FAILED": [3],
                           "finalStatus=FAILED": [2], "queue=etl": [2], "name=bad": [2],
                           "user=nobody": [], "applicationTypes=heddle": [1, 2, 3],
                           f"finishedTimeBegin={ended}": [2]}.items():
        apps = web.get(f"{CLUSTER}/apps?{query}")["apps"]["app"]
        assert [int(app["id"][-4:]) for app in apps] == numbers, query
    assert web.get(f"{CLUSTER}/appstatistics?states=finished,killed")["appStatInfo"] == {
        "statItem": [{"state": "FINISHED", "type": "*", "count": 2},
                     {"state": "KILLED", "type": "*", "count": 0}]}


def test_state_queue_and_priority_are_read_and_changed(cluster, web):
    app = f"{CLUSTER}/apps/{cluster.detach('--', 'sleep', 600)}"
    for part, value in [("queue", "prod.etl"), ("priority", 8)]:
        assert web.ok("PUT", f"{app}/{part}", {part: value}) == {part: value}
        assert web.get(f"{app}/{part}") == {part: value}
    assert web.call("PUT", f"{app}/state", {"state": "FINISHED"}).status == 400
    until(lambda: web.call("PUT", f"{app}/state", {"state": "KILLED"}).status == 200)
    assert web.get(f"{app}/state") == {"state": "KILLED"}
    assert web.get(app)["app"]["finalStatus"] == "KILLED"


def test_errors_have_yarns_form(web):
    for path, status, name in [("apps/application_1_0099", 404, "NotFoundException"),
                               ("apps/nonsense", 400, "BadRequestException"),
                               ("apps?states=DONE", 400, "BadRequestException"),
                               ("nodes/absent:1", 404, "NotFoundException")]:
        answer = web.call("GET", f"{CLUSTER}/{path}")
        error = answer.json["RemoteException"]
        assert (answer.status, error["exception"]) == (status, name)
        assert error["javaClassName"] == f"org.apache.hadoop.yarn.webapp.{name}"
