"""Fills a cluster with one of everything that it stores, and checks later that all is there."""
import json
import subprocess
import tarfile
import urllib.request

from harness import PATIENCE, until
from installation import ALICE, BOB

QUEUES = '[queues.default]\nguarantee = "30%"\n[queues.science]\nguarantee = "70%"\n'

# When the filling ends, the batch has finished two lines, is running two and has two to come.
FINISHED, RUNNING, WAITING = ["done 1", "done 'ü' 2"], ["held 3", "held 4"], ["held 5", "held 6"]
LINES = FINISHED + RUNNING + WAITING
TASK = """#!/bin/sh
folder=${HEDDLE_WORK_DIR%%/worker/*}  # Found, not given, so that a snapshot opens anywhere.
echo "$1" >>"$folder/runs"
case $1 in held*) echo "$1" >"$folder/started"; read -r _ <"$folder/gate";; esac
echo "$1: $(id -un) $GREETING $(cat lib/data)"
"""


def fill(site):
    """Returns what the checks need, which is plain JSON."""
    manager = site.manager
    site.configure()
    site.start_manager()
    join_token = manager.ok("admin", "join-token", "--expires", "30d").strip()
    for node in (site.worker, site.spare):
        site.start_node(node, "--join", join_token)
    manager.ok("admin", "drain", "spare", "--reason", "new disk", "--wait")
    manager.ok("config", "reload", site.configure("reloaded.toml", QUEUES).name)

    revoked = manager.ok("admin", "issue", ALICE.pw_name).strip()
    manager.ok("admin", "revoke", "--user", ALICE.pw_name)
    site.laptop.ok("login", manager.ok("admin", "issue", BOB.pw_name, "--group", "lab").strip())
    token = manager.ok("token", "--expires", "30d", user=ALICE.pw_uid).strip()

    history = make_history(site)
    batch = start_batch(site)
    dependant = detach(manager, "--after", batch, "--", "echo", "afterwards", user=BOB.pw_uid)
    manager.ok("admin", "backup", "backup")
    return {"address": site.address, "join_token": join_token, "revoked": revoked, "token": token,
            "history": history, "batch": batch, "dependant": dependant,
            "seen": observe(site, history)}


def detach(machine, *arguments, cwd="/", **options):
    """Returns the application's number, which outlasts a restore."""
    # LD_PRELOAD would travel, and leave a path of this machine's in a snapshot.
    app = machine.ok("run", "--detach", "--memory", "256M", "--env", "LD_PRELOAD=",
                     *arguments, cwd=cwd, **options)
    return machine.json("status", app.strip())["number"]


def make_history(site):
    manager = site.manager
    apps = [
        detach(manager, "--name", "résumé", "--queue", "science", "--priority", 3, "--array", "1-3",
               "--", "sh", "-c", "echo out $HEDDLE_TASK_INDEX; echo err >&2", user=ALICE.pw_uid),
        detach(manager, "--retries", 1, "--", "sh", "-c", "echo broken >&2; exit 3",
               user=BOB.pw_uid),
        detach(manager, "--time-limit", "100ms", "--", "sleep", 600, user=BOB.pw_uid),
        detach(site.laptop, "--", "seq", 2000),
    ]
    assert [manager.call("wait", app).returncode for app in apps] == [0, 3, 124, 0]
    killed = detach(manager, "--", "sh", "-c", "echo begun; exec sleep 600", user=ALICE.pw_uid)
    until(lambda: manager.call("logs", killed).stdout == "begun\n")
    manager.ok("kill", killed)
    return [*apps, killed]


def start_batch(site):
    site.cluster.write("task", TASK).chmod(0o755)
    site.cluster.write("lines", "\n".join(LINES))
    with tarfile.open(site.folder / "lib.tar.gz", "w:gz") as archive:
        archive.add(site.cluster.write("data", "shipped"), "data")
    batch = detach(site.manager, "--queue", "science", "--each-line", "lines", "--file", "task",
                   "--archive", "lib.tar.gz#lib", "--env", "GREETING=hello", "--", "./task",
                   user=ALICE.pw_uid, cwd=site.folder)
    assert sorted(site.started.read() for _ in RUNNING) == RUNNING
    until(lambda: site.manager.json("status", batch)["tasks"]["succeeded"] == len(FINISHED))
    return batch


def observe(site, history):
    """What an upgrade must leave as it is."""
    manager = site.manager

    def pick(rows, *fields):
        return sorted([row[field] for field in fields] for row in rows)

    def logs(app):
        result = manager.call("logs", app)
        return [result.returncode, result.stdout, result.stderr]

    return {
        "history": [manager.json("status", app, "--containers") for app in history],
        "logs": [logs(app) for app in history],
        "credentials": sorted(manager.json("admin", "credentials"), key=lambda row: row["id"]),
        "tokens": json.loads(manager.ok("token", "--list", "--json", user=ALICE.pw_uid)),
        # Each manager signs the authority's certificate afresh.
        "authority": subprocess.check_output(["openssl", "x509", "-noout", "-subject", "-pubkey"],
                                             input=manager.ok("admin", "certificate"), text=True),
        "nodes": pick(manager.json("nodes"), "name", "state", "host", "capacity"),
        "queues": pick(manager.json("queues"), "path", "guarantee_percent"),
    }


def assert_includes(now, then, where):
    """Equality, but that a later version may add fields."""
    if isinstance(then, dict):
        for key, value in then.items():
            assert key in now, f"{where} has lost {key}"
            assert_includes(now[key], value, f"{where}.{key}")
    elif isinstance(then, list):
        assert len(now) == len(then), f"{where} was {then} and is {now}"
        for index, value in enumerate(then):
            assert_includes(now[index], value, f"{where}[{index}]")
    else:
        assert now == then, f"{where} was {then!r} and is {now!r}"


def tasks_of(site, app, *fields, states=()):
    options = ["--state", ",".join(states)] if states else []
    return [[task[field] for field in fields] for task in site.manager.json("tasks", app, *options)]


def check_tasks_are_found(site, filled):
    array, retried = filled["history"][:2]
    assert tasks_of(site, array, "index", "state") == [[n, "succeeded"] for n in (1, 2, 3)]
    assert tasks_of(site, array, "index", states=["failed"]) == []
    [[runs, end]] = tasks_of(site, retried, "runs", "exit", states=["failed"])
    assert (runs, end["status"]) == (2, 3)
    inputs = [[line, None] for line in LINES]  # 0.1.0 kept no numbers of lines.
    assert tasks_of(site, filled["batch"], "input", "line") == inputs
    assert tasks_of(site, filled["batch"], "input", "line", states=["succeeded"]) == inputs[:2]


def check_whole(site, filled):
    manager = site.manager
    check_tasks_are_found(site, filled)
    assert_includes(observe(site, filled["history"]), filled["seen"], "the cluster")
    assert "new disk" in manager.ok("nodes")
    assert "belongs to" in manager.refused("logs", filled["history"][0], user=BOB.pw_uid)
    assert site.laptop.ok("logs", filled["history"][3], "--tail", 1) == "2000\n"
    assert "revoked" in site.spare.refused("login", filled["revoked"])
    site.laptop.ok("node", "--enrol-only", "--name", "late", "--join", filled["join_token"])
    request = urllib.request.Request(f"http://{site.http}/api/v1/apps/{filled['batch']}",
                                     headers={"Authorization": f"Bearer {filled['token']}"})
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with direct.open(request, timeout=PATIENCE) as answer:
        assert json.load(answer)["user"] == ALICE.pw_name


def check_usage_is_of_the_whole_history(manager):
    until(lambda: manager.call("usage", "--since", "all", "--json").stderr == "")
    [total] = manager.json("usage", "--since", "all", "--by", "none")
    ends = [container for app in manager.json("apps")
            for container in manager.json("status", app["number"], "--containers")["containers"]]
    assert total["containers"] == len(ends)
    assert abs(total["core_seconds"] - sum(
        end["size"]["cores"] * (end["finished_ms"] - end["started_ms"]) / 1000
        for end in ends if end["started_ms"])) < 1e-6


def check_work_finishes(site, filled, expected_runs):
    manager = site.manager
    site.gate.release(len(RUNNING + WAITING))
    manager.ok("wait", filled["batch"])
    assert sorted(site.runs.read_text().splitlines()) == sorted(expected_runs)
    assert manager.ok("logs", filled["batch"], user=ALICE.pw_uid) == "".join(
        f"{line}: {ALICE.pw_name} hello shipped\n" for line in LINES)
    status = manager.json("status", filled["batch"])
    assert (status["tasks"]["succeeded"], status["tasks"]["failed"]) == (len(LINES), 0)
    assert tasks_of(site, filled["batch"], "input", states=["succeeded"]) == [[n] for n in LINES]
    assert status["queue"].endswith("science")
    assert manager.ok("logs", "-f", filled["dependant"]) == "afterwards\n"
    new = detach(site.laptop, "--", "id", "-un")
    assert new > filled["dependant"] and site.laptop.ok("logs", "-f", new) == f"{BOB.pw_name}\n"
    assert manager.json("admin", "inspect")["damaged"] == 0
    manager.ok("wait", new)
    check_usage_is_of_the_whole_history(manager)
