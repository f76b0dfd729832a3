"""The record of what an application ran, and running its work again."""
import json
import pwd
import subprocess

import pytest

from harness import finish, kill9, until
from web import Web

# A task succeeds once a file is named for its input.
NEEDS_FILE = ["--", "sh", "-c", 'test -e "$HEDDLE_TASK_INPUT" && echo '
              '$HEDDLE_TASK_INDEX/$HEDDLE_TASK_COUNT $HEDDLE_TASK_INPUT']


@pytest.fixture
def cluster(idle):
    return idle.up(config="[queues.default]\n[queues.other]\n")


def mend(cluster, *names):
    for name in names:
        cluster.write(name, "")


def test_status_shows_what_ran_even_after_a_crash_and_never_a_value(cluster):
    words = ["printf", "%s|", "a b", "it's", "", "$HOME", "two\nlines\x1b7", "é", "{a,b}", "~"]
    printed = cluster.ok("run", "--memory", "64M", "--time-limit", "1h", "--retries", 2, "--env",
                         "KEY=hunter2", "--", *words)
    kill9(cluster.pid("manager"))
    cluster.ok("up")
    shown, text = cluster.json("status", 1), cluster.ok("status", 1)
    assert (shown["command"], shown["directory"]) == (words, str(cluster.folder))
    assert (shown["size"]["memory_mib"], shown["time_limit_ms"]) == (64, 3_600_000)
    assert shown["batch"]["retries"] == 2 and "KEY" in shown["variables"]
    assert "hunter2" not in text + json.dumps(shown)
    [line] = [row.split(None, 1)[1] for row in text.splitlines() if row.startswith("command")]
    assert finish(cluster.spawn("bash", "-c", line)).stdout == printed
    assert Web(cluster).get("/api/v1/apps/1/spec").items() <= shown.items()


def test_only_owners_and_admins_see_the_record_and_only_owners_rerun(shared):
    cluster = shared.up()
    alice, bob = (pwd.getpwnam(name).pw_uid for name in ("daemon", "bin"))
    cluster.call("run", "--", "sh", "-c", "false private", user=alice)
    for user, sees in [(alice, True), (None, True), (bob, False)]:
        for form in ([], ["--json"]):
            assert ("private" in cluster.ok("status", 1, *form, user=user)) == sees
        answer = Web(cluster, user=user).call("GET", "/api/v1/apps/1/spec")
        assert answer.status == (200 if sees else 403)
    for user in (bob, None):
        assert "belongs to daemon" in cluster.refused("rerun", 1, user=user)
    assert Web(cluster).call("POST", "/api/v1/apps/1/rerun").status == 403
    assert cluster.call("rerun", 1, user=alice).returncode == 1
    assert [app["name"] for app in cluster.json("apps")] == ["false", "false"]


def test_unsuccessful_tasks_run_again_with_their_numbers_inputs_and_lines(cluster):
    mend(cluster, "a", "c")
    cluster.call("run", "--each-line", cluster.write("list", "a\n\nb\nc\nd\ne\n"), *NEEDS_FILE)
    assert "3 tasks of application 1 again: 2,4-5" in cluster.ok("rerun", 1, "--dry-run")
    mend(cluster, "b", "e")
    result = cluster.call("rerun", 1, "--memory", "96M", "--queue", "other")
    assert (result.returncode, sorted(result.stdout.splitlines())) == (1, ["2/5 b", "5/5 e"])
    mend(cluster, "d")
    assert cluster.ok("rerun", 2) == "4/5 d\n"
    [task], shown = cluster.json("tasks", 3), cluster.json("status", 3)
    assert (task["index"], task["line"]) == (4, 5)
    assert (shown["rerun_of"], shown["queue"], shown["size"]["memory_mib"]) == (2, "other", 96)
    assert "nothing to run" in cluster.refused("rerun", 3)
    assert sorted(cluster.ok("rerun", 1, "--task", "3,1").splitlines()) == ["1/5 a", "3/5 c"]
    assert len(cluster.ok("rerun", 1, "--all", "--stream").splitlines()) == 5
    assert "has no task 3" in cluster.refused("rerun", 2, "--task", 3)


def test_unfinished_work_gangs_and_masters(cluster):
    app = cluster.detach("--array", "1-2", "--", "sh", "-c",
                         "test $HEDDLE_TASK_INDEX = 1 || sleep 600")
    until(lambda: cluster.json("status", app)["tasks"]["succeeded"] == 1)
    assert "has not ended" in cluster.refused("rerun", app)
    assert "task 2 of application 1 has not ended" in cluster.refused("rerun", app, "--task", "1-2")
    cluster.ok("rerun", app, "--task", 1)
    cluster.ok("kill", app)

    gang = cluster.detach("--gang", "--array", "1-2", "--", "sh", "-c",
                          "test $HEDDLE_TASK_INDEX = 1 || test -e mended")
    cluster.call("wait", gang)
    assert "only as a whole" in cluster.refused("rerun", gang, "--task", 2)
    assert cluster.json("status", cluster.ok("rerun", gang, "--detach").strip())["tasks"][
        "total"] == 2

    master = cluster.ok("submit", "--detach", "--attempts", 1, "--", "echo", "master").strip()
    cluster.call("wait", master)
    assert "own master" in cluster.refused("rerun", master, "--task", 0)
    assert cluster.call("rerun", master).stdout == "master\n"


def test_variables_come_from_the_caller_and_missing_ones_are_named(cluster):
    cluster.ok("run", "--env", "KEY=1", "--env", "PYTHONPATH=p", "--env", "AWS_*", "--", "sh", "-c",
               "echo $KEY $PYTHONPATH $AWS_A $AWS_B $TZ $OTHER", env={"AWS_A": "a", "TZ": "UTC"})
    assert "given AWS_*, KEY, PYTHONPATH, and" in cluster.refused("rerun", 1, "--all")
    here = {"KEY": "2", "PYTHONPATH": "q", "AWS_B": "b", "OTHER": "unasked"}
    assert cluster.ok("rerun", 1, "--all", env=here) == "2 q b\n"
    assert cluster.ok("rerun", 2, "--all", "--env", "KEY=3", env=here) == "3 q b\n"


def test_files_are_shipped_again_and_stdin_is_asked_for(cluster):
    script = cluster.write("job.sh", "exit 1")
    cluster.call("run", "--file", "job.sh", "--", "sh", "job.sh", stdin=subprocess.PIPE)
    script.write_text("echo mended; cat")
    result = cluster.call("rerun", 1, cwd="/")
    assert result.stdout == "mended\n" and "was given stdin" in result.stderr
    with cluster.write("in", "more\n").open() as stdin:
        assert cluster.ok("rerun", 1, "--all", stdin=stdin) == "mended\nmore\n"
    answer = Web(cluster).call("POST", "/api/v1/apps/1/rerun", {"all": True})
    assert "was uploaded" in answer.json["error"]
    script.rename(cluster.folder / "moved")
    assert f"{script} cannot be read" in cluster.refused("rerun", 1, "--all")
    assert cluster.ok("rerun", 1, "--all", "--file", "moved#job.sh") == "mended\n"


def test_an_erased_url_is_asked_for_by_name(idle):
    cluster = idle.up(config='[node.fetch]\nvault = ["echo", "{}"]\n')
    cluster.ok("run", "--file", "vault://x/hunter2#data", "--", "cat", "data")
    assert "--file 'URL#data'" in cluster.refused("rerun", 1, "--all")
    assert cluster.ok("rerun", 1, "--all", "--file", "vault://x/y#data") == "vault://x/y\n"


def test_dependants_run_once_all_that_they_waited_for_is_mended(cluster):
    gate = cluster.fifo("gate")
    opening = cluster.detach("--", "sh", "-c", f"read _ <{gate}")
    for name, lines in [("left", "a\nb\n"), ("right", "c\n")]:
        cluster.detach("--after", opening, "--each-line", cluster.write(name, lines), *NEEDS_FILE)
    cluster.detach("--after", "2,3", "--each-line", cluster.write("both", "x\n"), "--", "echo")
    cluster.detach("--after", 4, "--", "echo", "last")
    gate.release()
    for app in (2, 3, 5):
        cluster.call("wait", app)
    mend(cluster, "a", "b", "c")
    assert "waiting for application 2: 4, 5;" in cluster.call("rerun", 2, "--dry-run").stderr
    assert "'heddle rerun 2 --dependants'" in cluster.refused("rerun", 4)
    assert "other tasks that did not" in cluster.call("rerun", 2, "--task", 1,
                                                      "--dependants").stderr
    first = cluster.call("rerun", 2, "--task", 2, "--dependants")
    assert first.stdout == "2/2 b\n" and "application 3, which did not succeed" in first.stderr
    assert cluster.ok("rerun", 3, "--dependants") == "1/1 c\nx\nlast\n"
    assert cluster.ok("rerun", 3, "--all", "--dependants") == "1/1 c\n"
    assert cluster.ok("rerun", 5, "--all") == "last\n"


def test_the_api_and_the_sdk_rerun_with_dependants(cluster):
    gate = cluster.fifo("gate")
    opening = cluster.detach("--", "sh", "-c", f"read _ <{gate}")
    cluster.detach("--after", opening, "--memory", "64M", "--each-line",
                   cluster.write("list", "list\nb\n"), *NEEDS_FILE)
    cluster.detach("--after", 2, "--", "true")
    gate.release()
    cluster.call("wait", 3)
    web, body = Web(cluster), {"key": "once", "retries": 1}
    first, again = (web.ok("POST", "/api/v1/apps/2/rerun", body) for _ in range(2))
    assert first["app"]["number"] == again["app"]["number"] == 4 and len(first["notices"]) == 1
    cluster.call("wait", 4)
    mend(cluster, "b")
    assert finish(cluster.spawn("sdk-calls", "rerun", 4)).stdout == "sh 2 64\n4 1 3 0\n"
    shown = cluster.json("status", 5)
    assert (shown["size"]["memory_mib"], shown["batch"]["retries"]) == (96, 1)


def test_a_warning_that_an_update_left_no_room_for_does_not_bar_a_rerun(cluster):
    app = cluster.detach("--begin", "+1h", "--time-limit", "1h", "--warn", "USR1@5m", "--", "false")
    cluster.ok("update", app, "--time-limit", "none")
    cluster.ok("kill", app)
    result = cluster.call("rerun", app)
    assert result.returncode == 1 and "the task exited with status 1" in result.stderr
