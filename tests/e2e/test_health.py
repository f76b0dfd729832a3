import os
import shutil
import time

import pytest

from harness import await_exit, finish, kill9, until

OFTEN = '[node]\ncheck_interval = "100ms"\n'


def node(cluster, number=1):
    return cluster.json("nodes")[number - 1]


def break_launches(cluster, number):
    """Between two disk checks, so that only a launch finds out."""
    until(lambda: node(cluster, number)["state"] == "running")
    work = cluster.home / f"work/node-{number}"
    shutil.rmtree(work)
    work.symlink_to("unmounted/disk")


@pytest.fixture
def unchecked(idle):
    """Three nodes whose one round of checks is over."""
    return idle.up(nodes=3, config='[node]\ncheck_interval = "1h"\nhealth_script = "true"')


@pytest.mark.parametrize("body, note", [
    ("echo checking; echo no network; exit 2", "exited with status 2: no network"),
    ("seq 300000; echo ERROR fan stopped; seq 300000", "says: ERROR fan stopped"),
    ("sleep 600", "did not finish within 1s"),
])
def test_a_health_script_keeps_new_work_off_until_it_passes(idle, body, note):
    ill = idle.folder / "ill"
    script = idle.write("check", f"#!/bin/sh\n[ -e {ill} ] || exit 0\n{body}")
    script.chmod(0o755)
    cluster = idle.up(config=OFTEN + f'health_script = "{script}"\nhealth_timeout = "1s"')
    running = cluster.detach("--", "sleep", 600)
    until(lambda: node(cluster)["containers"] == 1)
    ill.touch()
    until(lambda: note in node(cluster)["note"])
    kill9(cluster.pid("manager"), cluster.pid("node-1"))
    cluster.ok("up")
    assert node(cluster)["state"] == "unhealthy" and note in cluster.ok("nodes")
    waiting = cluster.detach("--", "true")
    until(lambda: "see 'heddle nodes'" in cluster.ok("why", waiting))
    ill.unlink()
    cluster.ok("wait", waiting)
    assert cluster.json("status", running)["tasks"]["running"] == 1


def test_a_health_script_leaves_nothing_behind(idle):
    told = idle.fifo("told")
    script = f"setsid sh -c 'echo $$ >{told}; exec sleep 600' & sleep 600"
    idle.up(config=f'[node]\nhealth_script = ["sh", "-c", "{script}"]\nhealth_timeout = "2s"')
    first = told.read()
    kill9(idle.pid("node-1"))
    assert "takes no work for now: its health script" in idle.call("up").stderr
    await_exit(first)
    await_exit(told.read())


def test_a_full_disk_is_cleaned_before_the_node_gives_up(shared):
    config = shared.write("heddle.toml", OFTEN + 'min_free_disk = "8M"')
    shared.home.mkdir()
    up = f"""mkdir {shared.home}/work {shared.home}/nodes; mount -t tmpfs -o size=20M disk /mnt
        for part in work nodes; do mkdir /mnt/$part; mount --bind /mnt/$part {shared.home}/$part
        done; heddle up --config {config}"""
    assert finish(shared.spawn("unshare", "--mount", "sh", "-ec", up)).returncode == 0
    inside = ["nsenter", "--mount", "--target", shared.pid("manager")]
    disk = f"/proc/{shared.pid('manager')}/root/mnt"
    try:
        shared.ok("run", "--file", shared.write("data", bytes(3 << 20)), "--", "true")
        for _ in range(2):
            shared.ok("wait", shared.detach("--", "head", "-c", "3M", "/dev/zero"))
        logs = f"{disk}/nodes/node-1/logs"
        for name in os.listdir(logs):
            if "_0002_" in name:
                os.utime(f"{logs}/{name}", (time.time() - 3600,) * 2)

        def fill(mib):
            with open(f"{disk}/filler", "ab") as filler:
                filler.write(bytes(mib << 20))
        fill(4)
        until(lambda: shared.ok("nodes") and not os.listdir(f"{disk}/work/node-1/cache"))
        shared.ok("logs", 2)
        fill(3)
        until(lambda: shared.call("logs", 2).returncode == 1)
        assert "unhealthy" not in (shared.home / "log/manager.log").read_text()
        fill(3)
        until(lambda: node(shared)["state"] == "unhealthy")
        assert "less than 8 MiB free (node.min_free_disk)" in node(shared)["note"]
        shared.ok("logs", 3)
        os.unlink(f"{disk}/filler")
        shared.ok("run", "--", "true")
    finally:
        finish(shared.spawn(*inside, "heddle", "down"))


def test_a_node_whose_launches_fail_is_quarantined_and_swallows_no_work(unchecked):
    break_launches(unchecked, 2)
    unchecked.ok("run", "--array", "1-60", "--", "true")
    assert node(unchecked, 2)["state"] == "quarantined"
    assert "cannot create a folder" in node(unchecked, 2)["note"]

    break_launches(unchecked, 3)
    result = unchecked.call("run", "--host", "node-3", "--", "true")
    assert result.returncode == 126 and "node-3 cannot create a folder" in result.stderr
    assert node(unchecked, 3)["state"] == "running"

    (unchecked.home / "work/node-2").unlink()
    unchecked.ok("admin", "resume", "node-2")
    unchecked.ok("run", "--host", "node-2", "--", "true")


@pytest.mark.parametrize("folder", ["work/node-1", "work"])
def test_a_launch_makes_a_deleted_work_folder_again(unchecked, folder):
    shutil.rmtree(unchecked.home / folder)
    assert unchecked.ok("run", "--host", "node-1", "--", "echo", "a") == "a\n"
    assert (unchecked.home / folder).stat().st_mode & 0o777 == 0o711


def test_users_mistakes_quarantine_nothing(cluster):
    cluster.write("plain", "")
    for mistake in (["--", "absent"], ["--", "./plain"], ["--", "false"],
                    ["--file", "file:///absent", "--", "true"],
                    ["--memory", "1M", "--", "absent"]):
        assert cluster.call("run", "--array", "1-9", "--host", "node-1", *mistake).returncode == 1
    assert node(cluster)["state"] == "running"
    assert "quarantined" not in (cluster.home / "log/manager.log").read_text()


def test_a_drain_lets_work_finish_and_lasts_until_resumed(cluster):
    gate = cluster.fifo("gate")
    app = cluster.detach("--host", "node-1", "--", "head", "-1", gate)
    until(lambda: node(cluster)["containers"] == 1)
    drain = cluster.start("admin", "drain", "node-1", "--reason", "new disk", "--wait")
    until(lambda: node(cluster)["state"] == "draining")
    assert "node-1" not in cluster.ok("run", "--array", "1-12", "--", "printenv", "HEDDLE_NODE")
    gate.release()
    assert "node-1 is drained" in finish(drain).stderr
    assert cluster.json("top")["capacity"]["cores"] == 2 * node(cluster)["capacity"]["cores"]
    cluster.ok("wait", app)
    cluster.ok("down")
    cluster.ok("up")
    assert node(cluster)["state"] == "drained" and "new disk" in node(cluster)["note"]
    waiting = cluster.detach("--host", "node-1", "--", "true")
    cluster.ok("admin", "resume", "node-1")
    cluster.ok("wait", waiting)
    assert "did you mean 'node-1'" in cluster.refused("admin", "drain", "node1")


def test_at_the_deadline_tasks_move_without_using_a_retry(cluster):
    told = cluster.fifo("told")
    app = cluster.detach("--", "sh", "-c", f"echo $HEDDLE_NODE >{told}; sleep 600")
    first = told.read()
    cluster.ok("admin", "drain", first, "--deadline", "now", "--wait")
    assert told.read() != first
    assert cluster.json("status", app, "--containers")["containers"][0]["exit"][
        "reason"] == "drained"


def test_node_settings_are_checked_and_a_reload_does_not_pretend_to_apply_them(cluster):
    for text, cause in [('log_size = "1M"', "3M or more"), ("processes = 0", "from 1 to"),
                        ('health_script = "check --all"', "never passes through a shell"),
                        ('health_script = "./check"', "full path"),
                        ('fetch."hdfs:" = ["cat"]', "with no colon"), ("logsize = 1", "log_size")]:
        refusal = cluster.refused("config", "check", cluster.write("bad.toml", f"[node]\n{text}"))
        assert cause in refusal and "bad.toml:2" in refusal
    changed = cluster.write("new.toml", '[node]\nlog_size = "1G"')
    assert "only at a start" in cluster.refused("config", "reload", changed)
    assert "'heddle down' first" in cluster.refused("up", "--config", changed)
