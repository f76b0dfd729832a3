"""A socket's path has 107 bytes, and a cluster's home and a node's name may each have more."""
import os
import sys

import pytest

from harness import finish, until

NAME = "n" * 200
LISTEN = """
import multiprocessing, os
with multiprocessing.Manager() as manager:
    manager.list()
print(os.environ["TMPDIR"], os.path.samefile(os.environ["TMPDIR"], os.environ["HEDDLE_WORK_DIR"]))
"""


@pytest.fixture
def deep(shared):
    shared.home = shared.folder / ("h" * 150)
    shared.homes = [shared.home]
    shared.env["HEDDLE_HOME"] = str(shared.home)
    return shared


def start_long_node(cluster):
    cluster.up()
    cluster.start("node", "--name", NAME, "--cores", 2, "--memory", "2G")
    until(lambda: [node["state"] for node in cluster.json("nodes")] == ["running"] * 2)


@pytest.mark.parametrize("nodes_user", [None, 1])
def test_tmpdir_is_short_and_goes_with_its_container_and_its_node(deep, nodes_user):
    deep.user = nodes_user
    start_long_node(deep)
    run = ["run", "--host", NAME, "--", sys.executable, "-c", LISTEN]
    folder, same = deep.ok(*run, user=1).split()
    assert len(folder) <= 41 and same == "True" and not os.path.exists(folder)
    deep.ok("down")
    assert not os.path.lexists(os.path.dirname(folder))


def test_tmpdir_is_private_and_outlasts_a_cleaner_of_tmp(deep):
    deep.up(config='[node]\ncheck_interval = "100ms"')
    told = deep.fifo("told")
    deep.detach("--", "sh", "-c", f"echo mine >$TMPDIR/f; echo $TMPDIR >{told}; sleep 600", user=1)
    folder = told.read()
    assert "Permission denied" in finish(deep.spawn("cat", f"{folder}/f", user=2)).stderr
    os.unlink(os.path.dirname(folder))
    until(lambda: finish(deep.spawn("cat", f"{folder}/f", user=1)).stdout == "mine\n")
