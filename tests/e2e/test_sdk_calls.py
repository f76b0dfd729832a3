"""The SDK's calls do what they say, even as a program's last."""
import pytest

from harness import finish


@pytest.mark.parametrize("mode", ["kill", "kill-in-callback"])
def test_a_kill_that_nobody_awaits_still_kills(idle, mode):
    cluster = idle.up()
    cluster.detach("--", "sleep", 600)
    assert finish(cluster.spawn("sdk-calls", mode, 1)).returncode == 0
    assert cluster.json("status", 1)["state"] in ("finishing", "killed")


def test_a_refused_kill_is_an_error(idle):
    result = finish(idle.up().spawn("sdk-calls", "kill", 7))
    assert result.returncode != 0 and "there is no application" in result.stderr


def test_a_worker_that_returns_without_finish_is_heard(idle):
    assert finish(idle.up().spawn("sdk-calls", "talk", 2)).stdout == "sent without finish\n" * 2
