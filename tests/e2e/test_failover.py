"""Two managers on one etcd member. tests/cluster does the same across hosts, under load."""
import signal

import pytest

from harness import BUILD, finish, open_files, read_proc, until
from hosts import Etcd, Host, certificate, free_port


class Pair:
    def __init__(self, cluster, etcd, shared=True, prefix="heddle"):
        self.cluster = cluster
        self.addresses = [f"127.0.0.1:{free_port()}" for _ in range(2)]
        self.managers = [Host(cluster, f"manager-{number}") for number in (1, 2)]
        folder = f'shared_folder = "{cluster.folder}/shared"' if shared else ""
        for manager, address in zip(self.managers, self.addresses):
            manager.config = cluster.write(f"{manager.name}.toml", f"""
                store = "etcd://127.0.0.1:{free_port()},{etcd.address}/{prefix}"
                [manager]\nlisten = "{address}"\nadvertise = {self.addresses}
                [etcd]\n{etcd.settings}{folder}""")

    def start(self, *node_options):
        for manager in self.managers:
            manager.serve("heddle", "manager", "--config", manager.config).await_answer()
        token = self.managers[0].ok("admin", "join-token").strip()
        self.node = Host(self.cluster, "far").serve("heddle", "node", "--name", "far", "--cores", 4,
                                                    "--join", token, *node_options)
        until(lambda: "running" in self.managers[0].ok("nodes"))
        return self.managers


@pytest.fixture
def etcd(idle):
    return Etcd(idle)


def test_etcd_keeps_the_stores_contract(idle, etcd):
    result = finish(idle.spawn(BUILD / "tests/unit-tests", "--test-case=etcd*", "--no-skip",
                               env={"HEDDLE_TEST_ETCD": etcd.address}))
    assert result.returncode == 0 and "2 passed" in result.stdout, result.stdout


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGTERM])
def test_work_and_its_files_outlive_the_leader(idle, how):
    etcd = Etcd(idle, secure=True)
    pair = Pair(idle, etcd)
    first, second = pair.start()
    told, gate = idle.fifo("told"), idle.fifo("gate")
    run = second.spawn("heddle", "run", "--cores", 4, "--file", idle.write("data", "precious"),
                       "--each-line", idle.write("lines", "alpha\nbeta\n"), "--", "sh", "-c",
                       f"echo $0 >{told}; read x <{gate}; echo $0 $(cat data)")
    assert told.read() == "alpha"
    first.stop(how)
    assert second.json("info")["leader"] == pair.addresses[1]
    gate.release(2)
    assert finish(run).stdout == "alpha precious\nbeta precious\n"
    assert len(second.json("status", 1, "--containers")["containers"]) == 2
    assert first.serve().await_answer().json("info")["leader"] == pair.addresses[1]
    assert b"alpha" in (stored := etcd.stored()) and b"precious" not in stored


def test_holds_updates_cancelled_tasks_and_begin_times_outlive_the_leader(idle, etcd):
    pair = Pair(idle, etcd)
    first, second = pair.start()
    told, gate = idle.fifo("told"), idle.fifo("gate")
    app = first.ok("run", "--detach", "--array", "1-5", "--max-running", 1, "--memory", "64M", "--",
                   "sh", "-c", f"echo $HEDDLE_TASK_INDEX $HEDDLE_MEMORY_MIB >{told}; "
                               f"read _ <{gate}").strip()
    assert told.read() == "1 64"
    first.ok("hold", app)
    first.ok("update", app, "--memory", "128M", "--max-running", 2)
    first.ok("kill", app, "--task", "2,4")
    late, soon = (first.ok("run", "--detach", "--begin", wait, "--", "true").strip()
                  for wait in ("+1h", "+1s"))
    begin = first.json("status", late)["begin_ms"]

    first.stop(signal.SIGKILL)
    assert second.json("info")["leader"] == pair.addresses[1]
    gate.release()
    until(lambda: second.json("status", app)["tasks"]["succeeded"] == 1)
    second.ok("wait", soon)
    assert [second.json("why", each)["cause"] for each in (app, late)] == ["on_hold", "begin"]
    assert second.json("status", late)["begin_ms"] == begin
    second.ok("release", app)
    assert {told.read(), told.read()} == {"3 128", "5 128"}
    gate.release(2)
    assert "2 of 5 tasks were cancelled" in second.call("wait", app).stderr
    assert [task["runs"] for task in second.json("tasks", app)] == [1, 0, 1, 0, 1]


def has_dialled(command):
    """Whether it has a socket open, and has gone to sleep."""
    files = open_files(command.pid)
    return any("socket:" in file for file in files) and b") S " in read_proc(command.pid, "stat")


def test_a_leader_that_wakes_late_acknowledges_and_launches_nothing(idle, etcd):
    pair = Pair(idle, etcd)
    first, second = pair.start()
    told, gate = idle.fifo("told"), idle.fifo("gate")
    app = first.ok("run", "--detach", "--cores", 4, "--array", "1-2", "--", "sh", "-c",
                   f"echo $HEDDLE_CONTAINER_ID >{told}; read x <{gate}").strip()
    assert told.read().startswith("container_e01_")
    first.daemon.send_signal(signal.SIGSTOP)
    gate.release(2)
    assert second.json("info")["epoch"] == 2
    waiting = [first.start("wait", app) for _ in range(3)]
    until(lambda: all(map(has_dialled, waiting)))
    first.daemon.send_signal(signal.SIGCONT)
    assert told.read().startswith("container_e02_")
    first.ok("wait", app)
    for command in waiting:  # Their connections were dropped when the manager stepped down.
        result = finish(command)
        assert result.returncode == 0, result.stderr
    assert "no longer the leader" in first.log() and first.json("info")["epoch"] == 2


def test_a_backup_moves_a_cluster_from_sqlite_to_etcd_and_back(idle, etcd):
    cluster = idle.up()
    cluster.ok("run", "--array", "1-300", "--", "true")
    cluster.ok("admin", "drain", "node-1")
    cluster.detach("--file", cluster.write("data", "kept"),
                   *[f"--env=V{n}={'y' * 100_000}" for n in range(9)], "--", "cat", "data")
    cluster.ok("admin", "backup", "first.backup")
    cluster.ok("down")

    pair = Pair(idle, etcd)
    restore = ["admin", "restore", "first.backup", "--config", pair.managers[0].config]
    pair.managers[0].ok(*restore)
    assert "already holds a cluster" in pair.managers[0].refused(*restore)
    first, second = pair.start()
    assert second.json("status", 1)["tasks"]["succeeded"] == 300
    second.ok("admin", "backup", "second.backup")
    assert second.json("admin", "inspect")["container_records"] == 300
    first.ok("admin", "release", 2)
    assert first.ok("logs", "-f", 2) == "kept"

    first.stop()
    assert "names no store" in first.refused("manager")

    for command in (["admin", "restore", "second.backup"], ["up"], ["admin", "resume", "node-1"],
                    ["admin", "release", 2]):
        cluster.ok(*command)
    assert cluster.ok("logs", "-f", 2) == "kept"


def test_files_are_refused_unless_they_would_survive(idle, etcd):
    first, _ = Pair(idle, etcd, shared=False).start()
    assert "etcd.shared_folder" in first.refused("run", "--file", idle.write("a", "b"), "--", "id")
    first.ok("run", "--", "true")


def test_a_manager_that_does_not_share_the_folder_does_not_start(idle, etcd):
    first, second = Pair(idle, etcd).managers
    first.serve("heddle", "manager", "--config", first.config).await_answer()
    second.config.write_text(second.config.read_text().replace("/shared", "/private"))
    assert "not the folder that the other managers share" in second.refused(
        "manager", "--config", second.config)


def test_an_etcd_with_another_authority_is_not_trusted(idle):
    first, _ = Pair(idle, Etcd(idle, secure=True)).managers
    other, _ = certificate(idle.folder, "other")
    text = first.config.read_text().replace(f"{idle.folder}/ca.pem", str(other))
    first.config.write_text(text.replace(text[text.index("//") + 2:text.index(",") + 1], ""))
    manager = first.spawn("heddle", "manager", "--config", first.config)
    assert "does not pass etcd.ca_file" in manager.stderr.readline()
    until(lambda: "cannot serve: etcd is not answering" in first.refused("info"))


@pytest.mark.parametrize("text, cause", [
    ('store = "zk://a:1"', "etcd://host1:2379"),
    ('store = "etcd://a:x"', "not a host and port"),
    ('store = "etcd://"', "not a host and port"),
    ('[etcd]\nlease = "3s"', "above every table"),
    ('store = "etcd://a"\n[etcd]\ncert_file = "/a"', "all of cert_file, key_file and ca_file"),
    ('store = "etcd://a"\n[etcd]\nuser = "a"', "both user and password_file"),
    ('store = "etcd://a"\n[etcd]\nshared_folder = "a"', "full path"),
])
def test_a_wrong_store_setting_is_named(idle, text, cause):
    assert cause in idle.refused("config", "check", idle.write("bad.toml", text))
