"""An application and its reruns count together."""
import pwd

import pytest

from harness import finish, kill9, until
from web import Web

# A task succeeds once a file is named for its number. If that is a pipe, it waits for a line.
NEEDS_FILE = ["--", "sh", "-c", 'n=$HEDDLE_TASK_INDEX; test -e $n || exit 1; '
              'test ! -p $n || read _ <$n; echo $n']


@pytest.fixture
def cluster(idle):
    return idle.up()


def gated(cluster, name, *command):
    """Submits a command that fails or succeeds only when its gate is released."""
    gate = cluster.fifo(name)
    cluster.detach("--", "sh", "-c", f"test -e mended || read _ <{gate}; " + " ".join(command))
    return gate


def test_a_rerun_leaves_out_what_others_have_mended_or_are_running(cluster):
    cluster.call("run", "--array", "1-3", *NEEDS_FILE)
    one = cluster.write("1", "")
    assert cluster.call("rerun", 1).stdout == "1\n"
    one.unlink()
    cluster.write("2", "")
    third = cluster.call("rerun", 1)
    assert third.stdout == "2\n"
    assert "leaving out 1 task of application 1, already mended by application 2" in third.stderr
    assert "'heddle rerun 1' first" in cluster.refused("run", "--after", 1, "--", "true")

    gate = cluster.fifo("3")
    cluster.ok("rerun", 3, "--detach")
    assert "by applications 2, 3, or being run by application 4" in cluster.refused("rerun", 1)
    assert "after application 4" in cluster.ok("run", "--dry-run", "--after", 1, "--", "true")
    waiter = cluster.detach("--after", 1, "--", "true")
    assert "after application 4" in cluster.ok("why", waiter)
    gate.release()
    cluster.ok("wait", waiter)

    kill9(cluster.pid("manager"))
    cluster.ok("up")
    web = Web(cluster)
    assert "2 (failed), 3 (failed), 4 (succeeded)" in cluster.ok("status", 1)
    assert [cluster.json("status", app)["reruns"] for app in (1, 2, 3)] == [[2, 3, 4], [], [4]]
    assert [app["number"] for app in web.get("/api/v1/apps/1/reruns")] == [2, 3, 4]
    assert "nothing to run" in web.call("POST", "/api/v1/apps/1/rerun").json["error"]
    assert cluster.ok("run", "--after", 1, "--", "echo", "next") == "next\n"
    web.ok("POST", "/api/v1/apps", {"command": ["true"], "after": ["1"]})
    assert finish(cluster.spawn("sdk-calls", "after-reruns", 1)).stdout == "2 3 4 0\n"
    assert cluster.ok("rerun", 1, "--task", 2) == "2\n"


def test_a_rerun_that_must_fail_is_not_waited_for_and_a_key_still_finds_it(cluster):
    cluster.call("run", "--array", "1-2", *NEEDS_FILE)
    gate, web = cluster.fifo("2"), Web(cluster)
    web.ok("POST", "/api/v1/apps/1/rerun", {"key": "k"})
    until(lambda: cluster.json("status", 2)["tasks"]["failed"] == 1)
    cluster.write("1", "")
    assert cluster.ok("rerun", 1) == "1\n"
    assert web.ok("POST", "/api/v1/apps/1/rerun", {"key": "k"})["app"]["number"] == 2
    assert "'heddle wait 2'" in cluster.refused("run", "--after", 1, "--", "true")
    gate.release()
    cluster.call("wait", 2)
    cluster.ok("run", "--after", 1, "--", "true")


def test_another_user_is_told_which_rerun_to_wait_for(shared):
    cluster = shared.up()
    alice, bob = (pwd.getpwnam(name).pw_uid for name in ("daemon", "bin"))
    cluster.call("run", "--", "false", user=alice)
    cluster.call("rerun", 1, user=alice)
    assert "2 (failed)" in cluster.ok("status", 1, user=bob)
    assert "such as 2" in cluster.refused("run", "--after", 1, "--", "true", user=bob)


def test_dependants_are_named_when_they_fail_and_run_alone_after_a_mend(cluster):
    gate = gated(cluster, "gate", "test -e ready")
    cluster.detach("--after", 1, "--", "echo", "second")
    cluster.ok("hold", 2)
    assert cluster.ok("why", 2) == ("it is on hold until 'heddle release 2', and it runs after "
                                    "application 1 (--after)\n")
    gate.release()
    cluster.call("wait", 2)
    child = cluster.start("rerun", 1, "--dependants")
    until(lambda: len(cluster.json("apps")) == 4)
    gate.release()
    errors = finish(child).stderr
    assert "application 3, the rerun of 1, ended with status 1" in errors
    assert "application 4 never ran: it was to run after application 3" in errors
    for name in ("mended", "ready"):
        cluster.write(name, "")
    cluster.ok("rerun", 1)
    assert "use --dependants" in cluster.refused("rerun", 1)
    assert cluster.ok("rerun", 1, "--dependants") == "second\n"


def test_after_any_and_after_failure_are_linked_to_the_new_applications(cluster):
    gate = gated(cluster, "gate", "test -e ready")
    cluster.detach("--after", 1, "--", "false")
    cluster.detach("--after", 1, "--after-any", 2, "--", "true")
    cluster.detach("--after", 1, "--after-failure", 2, "--", "true")
    gate.release()
    cluster.call("wait", 2, 3, 4)
    cluster.write("ready", "")
    assert len(cluster.ok("rerun", 1, "--dependants", "--detach").split()) == 4
    assert "application 5 (--after), and after application 6 (--after-any)" in cluster.ok("why", 7)
    assert "after application 6 (--after-failure)" in cluster.ok("why", 8)
    gate.release()
    cluster.ok("wait", 7, 8)
    assert cluster.json("status", 6)["state"] == "failed"
