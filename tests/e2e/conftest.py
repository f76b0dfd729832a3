import concurrent.futures
import os
import pathlib
import pwd
import shutil
import tempfile

import pytest

from harness import Cluster


@pytest.fixture(scope="session")
def janitor():
    with concurrent.futures.ThreadPoolExecutor() as pool:
        jobs = []
        yield lambda job: jobs.append(pool.submit(job))
        for job in jobs:
            job.result()


@pytest.fixture
def idle(janitor):
    """A home with no cluster in it yet."""
    folder = tempfile.mkdtemp(prefix="heddle-e2e-")
    os.chmod(folder, 0o777)
    cluster = Cluster(folder)
    yield cluster
    janitor(lambda: (cluster.close(), shutil.rmtree(folder)))


@pytest.fixture
def cluster(idle):
    return idle.up(nodes=3)


@pytest.fixture
def capped(idle):
    return idle.up(config='[node]\nlog_size = "3M"')


@pytest.fixture
def reference():
    folder = pathlib.Path(os.environ.get("HEDDLE_REFERENCE_DIR", "/nonexistent")) / "yarn"
    if not folder.is_dir():
        pytest.skip("HEDDLE_REFERENCE_DIR names no reference files")
    return folder


@pytest.fixture
def shared(idle):
    """As `idle`, with programs that other users can run."""
    if os.geteuid() != 0:
        pytest.skip("acting as other users needs root")
    for name in ("heddle", "heddle-manager", "heddle-gateway", "demandspike"):
        shutil.copy(shutil.which(name, path=idle.env["PATH"]), idle.folder)
    idle.env["PATH"] = f"{idle.folder}:/usr/bin:/bin"
    return idle


@pytest.fixture(params=["root's node", "own node"])
def as_daemon(shared, request):
    """A running cluster, on which commands are given by an ordinary account."""
    account = pwd.getpwnam("daemon").pw_uid
    owner = shared.user = None if request.param == "root's node" else account
    shared.up()
    shared.user = account
    yield shared
    shared.user = owner
