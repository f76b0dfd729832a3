import os

import pytest

from installation import temporary_cluster
from releases import RELEASES, released_program

pytest.register_assert_rewrite("contents", "snapshots")


@pytest.fixture
def cluster():
    if os.geteuid() != 0:
        pytest.skip("acting as other users needs root")
    with temporary_cluster() as made:
        yield made


@pytest.fixture(scope="session", params=RELEASES)
def released(request):
    return released_program(request.param)
