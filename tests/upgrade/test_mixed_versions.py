"""Old and new programs in one cluster. Whatever does not work must be refused by name."""
import itertools
import re

import pytest

from contents import detach
from harness import until
from installation import BOB, PRESENT, Installation

PARTS = ("manager", "agent", "keeper", "client")
MIXES = [old for count in range(1, len(PARTS)) for old in itertools.combinations(PARTS, count)]
NAMES_THE_VERSION = re.compile("upgrade|older|too old|restart.*keeper", re.IGNORECASE)


@pytest.fixture(params=MIXES, ids=lambda old: "old-" + "-".join(old))
def old(request):
    return request.param


@pytest.fixture
def site(cluster, released, old):
    program = {part: released if part in old else PRESENT for part in PARTS}
    site = Installation(cluster, "sqlite")
    site.manager.install(program["manager"])
    site.configure()
    site.start_manager()
    site.start_node(site.worker.install(program["keeper"]), "--join",
                    site.manager.ok("admin", "join-token").strip())
    site.worker.stop()
    until(lambda: site.node_states()["worker"] != "running")
    site.start_node(site.worker.install(program["agent"]))
    site.laptop.install(program["client"]).ok(
        "login", site.manager.ok("admin", "issue", BOB.pw_name).strip())
    return site


def test_what_the_release_could_do_works(site):
    laptop = site.laptop
    site.cluster.write("data", "shipped")
    site.cluster.write("lines", "a\nb\nc\n")
    assert laptop.ok("run", "--file", "data", "--each-line", "lines", "--env", "BIG=" + "x" * 99999,
                     "--", "sh", "-c", "echo $0 $(cat data) ${#BIG}") == (
        "a shipped 99999\nb shipped 99999\nc shipped 99999\n")
    failed = laptop.call("run", "--", "sh", "-c", "echo out; echo err >&2; exit 3")
    assert (failed.returncode, failed.stdout) == (3, "out\n") and "err" in failed.stderr
    assert laptop.call("run", "--time-limit", "100ms", "--", "sleep", 600).returncode == 124

    app = detach(laptop, "--", "sh", "-c", f"echo >{site.started}; exec sleep 600")
    site.started.read()
    laptop.ok("kill", app)
    assert [row["state"] for row in sorted(laptop.json("apps"), key=lambda row: row["number"])] == [
        "succeeded", "failed", "failed", "killed"]
    for listing in (["nodes"], ["queues"], ["top"], ["status", 1, "--containers"]):
        assert laptop.json(*listing)


@pytest.mark.parametrize("old", [mix for mix in MIXES if "client" not in mix],
                         ids=lambda old: "old-" + "-".join(old))
def test_stdin_arrives_or_is_refused_by_name(site):
    with open(site.cluster.write("input", "precious\n")) as source:
        result = site.laptop.call("run", "--", "cat", stdin=source)
    if result.returncode == 0:
        assert result.stdout == "precious\n", result.stderr
    else:
        assert NAMES_THE_VERSION.search(result.stderr), result.stderr


@pytest.mark.parametrize("old", [mix for mix in MIXES if "client" not in mix],
                         ids=lambda old: "old-" + "-".join(old))
def test_new_options_work_or_are_refused_by_name(site):
    result = site.laptop.call("run", "--array", "1,5", "--merge-output", "--",
                              "sh", "-c", "echo $HEDDLE_TASK_INDEX >&2")
    if result.returncode == 0:
        assert result.stdout == "1\n5\n", result.stderr
    else:
        assert NAMES_THE_VERSION.search(result.stderr), result.stderr


@pytest.mark.parametrize("old", [("manager", "agent", "keeper")], ids=["old-cluster"])
def test_an_old_manager_is_asked_for_nothing_that_it_would_ignore(site):
    laptop = site.laptop
    app = detach(laptop, "--", "sh", "-c", f"echo begun; echo >{site.started}; exec sleep 600")
    site.started.read()
    for command in (["tasks", app], ["hold", app], ["update", app, "--retries", 1],
                    ["kill", app, "--task", 0], ["kill", app, "--signal", "TERM"],
                    ["kill", "--queue", "default"], ["rerun", app], ["apps", "--mine"],
                    ["nodes", "worker"]):
        assert "the manager is too old" in laptop.refused(*command), command
    for option in (["--array", "1,5"], ["--max-running", 1], ["--output", "out"], ["--grace", "9s"],
                   ["--merge-output"], ["--after-any", app], ["--begin", "+1h"]):
        assert "the manager is too old" in laptop.refused("run", *option, "--", "true"), option
    assert "running" in laptop.ok("status", app) and laptop.ok("logs", app) == "begun\n"
    assert len(laptop.json("apps")) == 1
