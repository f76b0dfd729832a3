import pathlib
import shutil
import tempfile

import pytest

from clients import SPARK_4, hadoop_classpath
from harness import Cluster

CONFIG = """
[queues.default]
guarantee = "50%"
[queues.prod]
guarantee = "50%"
[preemption]
grace = "2s"
[timeouts]
node = "15s"
"""


@pytest.fixture
def cluster():
    """Two nodes, each with room for three containers."""
    folder = pathlib.Path(tempfile.mkdtemp(prefix="heddle-hadoop-"))
    cluster = Cluster(folder)
    cluster.env["HADOOP_CLASSPATH"] = hadoop_classpath(SPARK_4)
    try:
        cluster.ok("up", "--hadoop", "--nodes", 2, "--cores", 3, "--memory", "6G", "--config",
                   cluster.write("heddle.toml", CONFIG))
        cluster.env["HADOOP_CONF_DIR"] = cluster.json("info")["hadoop_conf_dir"]
        yield cluster
        for app in cluster.json("apps"):  # pytest shows this if the test has failed.
            print(app)
            for each in cluster.json("status", app["id"], "--containers")["containers"]:
                logs = cluster.call("logs", app["id"], "--container", each["id"], "--tail", 30)
                print(each["id"], each["node"], each["exit"], logs.stdout, logs.stderr)
        for log in folder.glob("*.log"):
            print(log.name, log.read_text()[-4000:])
    finally:
        cluster.close()
        shutil.rmtree(folder)
