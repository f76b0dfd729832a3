"""It waits for a checkpoint, and so is too slow for CI."""
import tempfile
import time

import pytest

from harness import Cluster, until
from hosts import Etcd
from test_etcd import replica_of
from test_failover import Pair

SECRET = b"z" * 8  # A replica may cut a longer one into words of this length.


@pytest.fixture
def idle():
    with tempfile.TemporaryDirectory(prefix="heddle-etcd-") as folder:
        cluster = Cluster(folder)
        yield cluster
        cluster.close()


def test_a_secret_leaves_etcd_and_every_replica_within_a_minute_of_its_applications_end(idle):
    etcd = Etcd(idle)
    managers = Pair(idle, etcd).start()

    def holders():
        time.sleep(0.2)
        return sum(SECRET in held for held in (etcd.stored(), *map(replica_of, managers)))
    managers[0].ok("run", "--detach", "--begin", "+1d", "--env", "KEY=" + "z" * 64, "--", "true")
    until(lambda: holders() == 3)
    managers[0].ok("kill", 1)
    until(lambda: holders() == 0)

    before = etcd.status()["header"]["revision"]
    time.sleep(10)
    assert etcd.status()["header"]["revision"] - before <= 2, "an idle cluster writes too often"
