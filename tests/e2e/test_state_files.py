"""A home's files, emptied, cut short, deleted or replaced; and what refusals and kills leave."""
import os
import shutil
import signal
import socket

import pytest

from harness import PATIENCE, await_exit, finish, is_alive, kill9, until
from hosts import Etcd, Host


def names(folder):
    return sorted(os.listdir(folder))


def is_awaited(pipe):
    """Whether somebody was waiting to read it. If so, they go on."""
    try:
        os.close(os.open(pipe, os.O_WRONLY | os.O_NONBLOCK))
    except OSError:
        return False
    return True


def hear_interrupts():
    """A script starts its background jobs with SIGINT ignored, and children inherit that."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


def test_a_store_that_is_not_the_homes_own_starts_no_cluster(idle):
    cluster, store = idle.up(), idle.home / "manager/store.db"
    cluster.ok("down")
    earlier = store.read_bytes()
    cluster.up().ok("run", "--", "true")
    cluster.ok("admin", "backup", "backup")
    cluster.ok("down")
    sound = store.read_bytes()
    other = Host(idle, "other").serve("heddle", "manager").await_answer()
    other.stop(signal.SIGTERM)
    for content, cause in [(b"", "has been emptied"), (sound[:-4096], "is damaged"),
                           (earlier, "gone back to an earlier state"),
                           ((other.home / "manager/store.db").read_bytes(), "another cluster"),
                           ((idle.folder / "backup").read_bytes(), "is a backup")]:
        store.write_bytes(content)
        assert cause in cluster.refused("up")
    store.unlink()
    assert "store.db is missing" in cluster.refused("up")
    shutil.rmtree(store.parent)
    assert "store.db is missing" in cluster.refused("up")
    cluster.ok("admin", "restore", "backup")
    assert len(cluster.up().json("apps")) == 1


def test_the_remedy_for_a_lost_store_begins_a_new_cluster(idle):
    cluster = idle.up()
    cluster.ok("run", "--", "true")
    kill9(cluster.pid("manager"))
    (cluster.home / "manager/store.db-wal").unlink()
    assert "has lost this home's cluster" in cluster.refused("up")
    cluster.ok("down")
    (cluster.home / "cluster-mark").unlink()
    assert cluster.up().json("apps") == []


def test_an_emptied_etcd_starts_no_cluster(idle):
    etcd = Etcd(idle)
    config = idle.write("manager.toml", f'store = "etcd://{etcd.address}/heddle"')
    manager = Host(idle, "manager").serve("heddle", "manager", "--config", config).await_answer()
    manager.stop(signal.SIGTERM)
    (manager.home / "manager/etcd").write_bytes(b"")
    assert "manager/etcd is damaged" in manager.refused("admin", "inspect")
    etcd.control("del", "--prefix", "/heddle")
    manager.serve()
    until(lambda: manager.daemon.poll() is not None or manager.call("info").returncode == 0)
    assert "has lost this home's cluster" in manager.log()


@pytest.mark.parametrize("victim", ["store.db", "store.db-wal", "", "replaced"])
def test_a_store_that_is_deleted_in_use_loses_nothing(idle, victim):
    cluster, folder = idle.up(), idle.home / "manager"
    cluster.ok("run", "--", "true")
    if victim == "replaced":
        cluster.write("other", "mine").rename(folder / "store.db")
    elif victim:
        (folder / victim).unlink()
    else:
        shutil.rmtree(folder)
    lines, data = cluster.write("lines", "a\n"), cluster.write("data", "b")
    assert cluster.ok("run", "--each-line", lines, "--file", data, "--", "sh", "-c",
                      "echo $0; cat data") == "a\nb"
    kill9(cluster.pid("manager"))
    cluster.ok("down")
    assert [app["state"] for app in cluster.up().json("apps")] == ["succeeded"] * 2
    if victim == "replaced":
        assert [file.read_text() for file in folder.glob("displaced-*/store.db")] == ["mine"]


@pytest.mark.parametrize("victim", ["store.db", "store.db-wal"])
def test_a_store_that_is_emptied_in_use_acknowledges_nothing(idle, victim):
    cluster = idle.up()
    cluster.ok("run", "--", "true")
    manager = cluster.pid("manager")
    os.truncate(cluster.home / "manager" / victim, 0)
    submit = cluster.start("run", "--detach", "--", "true")
    until(lambda: submit.poll() is not None or not is_alive(manager))
    submit.terminate()
    assert finish(submit).stdout == ""
    await_exit(manager)
    assert "store.db" in (cluster.home / "log/manager.log").read_text().splitlines()[-1]


def test_damaged_settings_are_named(idle):
    cluster = idle.up(config="[queues.only]")
    cluster.ok("down")
    settings, config = cluster.home / "manager/up.json", cluster.home / "manager/config.toml"
    sound = settings.read_text()
    for text in ("", sound[:-3], "[]", '{"nodes": "two"}', '{"nodes": 0}', '{"named": 3}'):
        settings.write_text(text)
        assert "up.json is damaged; delete it" in cluster.refused("up")
    settings.write_text(sound)
    config.write_text("")
    assert "config.toml is missing or empty" in cluster.refused("up")
    config.unlink()
    assert "config.toml is missing or empty" in cluster.refused("up")
    cluster.ok("up", "--config", "/dev/null")
    (cluster.home / "joined").write_text("")
    assert "joined is damaged" in cluster.refused("node")


def test_lost_settings_open_no_queue_and_drop_no_node(idle):
    config, settings = '[queues.default]\nsubmit = ["bin"]', idle.home / "manager/up.json"
    cluster = idle.up(nodes=2, config=config)
    shutil.rmtree(cluster.home / "manager")
    until((cluster.home / "manager/store.db").exists)
    cluster.ok("down")
    assert "give 'heddle up' the cluster's --config again" in cluster.refused("up")
    assert "2 nodes" in cluster.call("up", "--config", cluster.write("c.toml", config)).stderr
    sound = settings.read_text()
    for lose in (settings.unlink, lambda: settings.write_text("{}")):
        lose()
        assert "2 nodes" in cluster.call("up").stderr and settings.read_text() == sound


@pytest.mark.parametrize("victim", ["run", "nodes", ""])
def test_down_finds_daemons_whose_files_are_gone(idle, victim):
    cluster, told = idle.up(), idle.fifo("told")
    cluster.detach("--", "sh", "-c", f"echo $$ >{told}; sleep 600")
    task, daemons = told.read(), [cluster.pid("manager"), cluster.pid("node-1"),
                                  cluster.keeper("node-1")]
    try:
        shutil.rmtree(cluster.home / victim)
        cluster.ok("down")
        assert cluster.daemons() == [] and not is_alive(task)
    finally:
        for pid in filter(is_alive, daemons):
            os.kill(pid, signal.SIGTERM)


def test_running_daemons_put_their_files_back(idle):
    cluster = idle.up(config='[node]\ncheck_interval = "200ms"')
    node = cluster.home / "nodes/node-1"
    before = cluster.pid("manager"), cluster.pid("node-1"), cluster.keeper("node-1")
    for folder in ("run", "log", "work"):
        shutil.rmtree(cluster.home / folder)
    lost = [node / "keeper.pid", node / "keeper.sock", node / "credential"]
    for file in lost:
        file.unlink()
    assert "already running" in cluster.refused("manager")
    lost += [cluster.home / name for name in ("run/manager.pid", "run/node-1.pid", "work/node-1")]
    until(lambda: cluster.call("info").returncode == 0 and all(file.exists() for file in lost))
    assert (cluster.pid("manager"), cluster.pid("node-1"), cluster.keeper("node-1")) == before
    kill9(cluster.pid("node-1"))
    cluster.up().ok("run", "--", "true")
    assert '"submit"' in (cluster.home / "log/audit.log").read_text()


def test_files_that_were_cut_short_reach_no_task(idle):
    cluster, data = idle.up(), idle.write("data", "whole")
    cluster.ok("admin", "drain", "node-1")
    app = cluster.detach("--each-line", cluster.write("lines", "old/logs\n"), "--", "echo")
    cluster.ok("kill", cluster.detach("--file", data, "--", "true"))
    cluster.ok("down")
    for file in [*cluster.home.glob("manager/inputs/*"), *cluster.home.glob("manager/files/*")]:
        os.truncate(file, 4)
    cluster.up().ok("admin", "resume", "node-1")
    result = cluster.call("logs", "-f", app)
    assert result.stdout == "" and cluster.json("status", app)["state"] == "failed"
    assert cluster.ok("run", "--file", data, "--", "cat", "data") == "whole"


def test_a_refused_submit_leaves_no_file(idle):
    cluster = idle.up()
    assert "nowhere" in cluster.refused(
        "run", "--queue", "nowhere", "--file", cluster.write("data", "x"), "--each-line",
        cluster.write("lines", "a\n"), "--", "true")
    for folder in ("uploads", "files", "inputs"):
        assert names(cluster.home / "manager" / folder) == []


def test_a_manager_that_is_killed_during_an_upload_leaves_no_file(idle):
    cluster, files = idle.up(), idle.home / "manager/files"
    data = cluster.write("data", bytes(64 << 20))
    run = cluster.start("run", "--file", data, "--", "true")
    until(lambda: names(files))
    run.send_signal(signal.SIGSTOP)
    kill9(cluster.pid("manager"), run.pid)
    assert [name for name in names(cluster.up().home / "manager/files") if "." not in name] == []


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGINT])
def test_a_killed_backup_or_restore_leaves_no_file(idle, how):
    cluster, out, folder = idle.up(), idle.folder / "out", idle.home / "manager"
    out.mkdir()
    cluster.ok("admin", "backup", "backup")
    cluster.ok("down")

    # The backup waits to open each of these, so it can be caught between the two.
    pipes = [folder / "inputs" / name for name in "ab"]
    for pipe in pipes:
        os.mkfifo(pipe)
    backup = cluster.start("admin", "backup", out / "killed", start_new_session=True,
                           preexec_fn=hear_interrupts)
    until(lambda: any(map(is_awaited, pipes)))
    os.killpg(backup.pid, how)
    assert finish(backup).returncode == -how and names(out) == []

    before = names(folder)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        silent.settimeout(PATIENCE)
        config = cluster.write("etcd.toml", f'store = "etcd://127.0.0.1:{silent.getsockname()[1]}"')
        restore = cluster.start("admin", "restore", "backup", "--config", config,
                                start_new_session=True, preexec_fn=hear_interrupts)
        with silent.accept()[0]:
            os.killpg(restore.pid, how)
            assert finish(restore).returncode == -how and names(folder) == before
