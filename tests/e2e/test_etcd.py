"""What Heddle asks of etcd, and how it treats one that is small, shared, guarded or restored."""
import secrets
import shutil
import signal
import urllib.request

from harness import finish, until
from hosts import ETCD_PROGRAMS, Etcd, Host, free_port
from test_failover import Pair

QUOTA = ["--quota-backend-bytes", 48 << 20]


def manager_on(etcd, settings=""):
    manager = Host(etcd.cluster, "manager")
    manager.config = etcd.cluster.write("manager.toml", f"""
        store = "etcd://{etcd.address}"\n[manager]\nlisten = "127.0.0.1:{free_port()}"
        [etcd]\n{settings}""")
    return manager.serve("heddle", "manager", "--config", manager.config)


def with_node(manager):
    token = manager.await_answer().ok("admin", "join-token").strip()
    Host(manager.cluster, "far").serve("heddle", "node", "--name", "far", "--join", token)
    until(lambda: "running" in manager.ok("nodes"))
    return manager


def submit_large(manager):
    """It waits for ever, and takes 450 KB that do not compress."""
    noise = [f"--env=V{number}={secrets.token_hex(50_000)}" for number in range(9)]
    return manager.call("run", "--detach", "--begin", "+1d", *noise, "--", "true")


def fill(manager):
    """Returns the refusal, once every application that was accepted is there."""
    accepted = len(manager.json("apps"))
    while (result := submit_large(manager)).returncode == 0:
        accepted += 1
    assert len(manager.json("apps")) == accepted > 0
    return result.stderr


def is_compacted(etcd):
    return "has been compacted" in etcd.control("get", "any", "--rev", 1).stderr


def test_an_etcd_of_its_own_is_compacted_and_refuses_work_before_it_is_full(idle):
    etcd = Etcd(idle, *QUOTA)
    manager = with_node(manager_on(etcd))
    assert "so no new work is taken" in fill(manager)
    until(lambda: is_compacted(etcd))
    assert "NOSPACE" not in etcd.control("alarm", "list").stdout
    manager.ok("kill", 1)


def test_the_history_of_others_is_left_alone(idle):
    etcd = Etcd(idle, *QUOTA)
    manager = with_node(manager_on(etcd))
    etcd.control("put", "theirs", "precious")
    revision = etcd.status()["header"]["revision"]
    etcd.control("del", "theirs")
    assert "so no new work is taken" in fill(manager)
    until(lambda: "--auto-compaction-retention" in submit_large(manager).stderr)
    assert "precious" in etcd.control("get", "theirs", "--rev", revision).stdout
    assert not is_compacted(etcd)

    # They use up the rest.
    large = idle.write("large", "x" * 1_000_000)
    while etcd.control("put", "theirs", stdin=large.open()).returncode == 0:
        pass
    assert "space exceeded" in manager.refused("kill", 1)


def test_a_user_needs_rights_only_to_the_prefix_and_its_password_stays_in_its_file(idle):
    etcd = Etcd(idle, "--bcrypt-cost", 4)
    password = idle.write("password", "first-secret\n")
    settings = f'user = "heddle"\npassword_file = "{password}"'
    manager = with_node(manager_on(etcd, settings))
    for command in (["user", "add", "root:root"], ["user", "grant-role", "root", "root"],
                    ["user", "add", "heddle:first-secret"], ["role", "add", "heddle"],
                    ["role", "grant-permission", "heddle", "--prefix", "readwrite", "/heddle:"],
                    ["user", "grant-role", "heddle", "heddle"], ["auth", "enable"]):
        assert etcd.control(*command).returncode == 0
    later = ["run", "--detach", "--begin", "+1d", "--", "true"]
    manager.ok(*later)

    # This ends its tokens, as their expiry would.
    etcd.access = ["--user", "root:root"]
    password.write_text("second-secret")
    with open(password) as typed:
        assert etcd.control("user", "passwd", "heddle", "--interactive=false",
                            stdin=typed).returncode == 0
    manager.ok(*later)
    assert manager.json("admin", "inspect")["app_records"] == 2
    manager.stop(signal.SIGTERM)
    kept = [path for path in manager.home.rglob("*") if path.is_file()] + [manager.output]
    assert not any(b"-secret" in path.read_bytes() for path in kept)

    config = manager.config.read_text()
    for wrong, remedy in ((config.replace(etcd.address, f"{etcd.address}/other"), "prefix /other:"),
                          (config.replace(settings, ""), "set etcd.user"),
                          (config.replace('"heddle"', '"root"'), "authentication failed")):
        assert remedy in manager.call("manager", "--config", idle.write("wrong.toml", wrong)).stderr


def test_a_gateway_that_is_off_is_named(idle):
    etcd = Host(idle, "etcd")
    etcd.address, peer = f"127.0.0.1:{free_port()}", f"http://127.0.0.1:{free_port()}"
    etcd.serve(ETCD_PROGRAMS / "etcd", "--config-file", idle.write("etcd.yaml", f"""
        data-dir: {etcd.home}/data
        enable-grpc-gateway: false
        listen-client-urls: http://{etcd.address}
        advertise-client-urls: http://{etcd.address}
        listen-peer-urls: {peer}
        initial-advertise-peer-urls: {peer}
        initial-cluster: default={peer}"""))

    def answers():
        try:
            return urllib.request.urlopen(f"http://{etcd.address}/version", timeout=1)
        except OSError:
            return False
    until(answers)
    manager = manager_on(etcd)
    until(lambda: "put 'enable-grpc-gateway: true' in its configuration" in manager.log())


def replica_of(manager):
    return b"".join(path.read_bytes() for path in (manager.home / "manager/replica").glob("*.db*"))


def test_a_standby_follows_the_log_and_no_replica_outlives_a_restore_of_etcd(idle):
    etcd = Etcd(idle)
    first, second = Pair(idle, etcd).start()
    first.ok("run", "--", "true")
    etcd.stop(signal.SIGTERM)
    shutil.copytree(etcd.home / "data", idle.folder / "saved")
    etcd.serve().await_health()
    first.ok("run", "--detach", "--begin", "+1d", "--", "echo", "u" * 64)
    until(lambda: all(b"u" * 8 in replica_of(manager) for manager in (first, second)))

    for host in (first, second, etcd):
        host.stop()
    shutil.rmtree(etcd.home / "data")
    shutil.move(idle.folder / "saved", etcd.home / "data")
    etcd.serve().await_health()
    (second.home / "cluster-mark").unlink()
    assert [app["number"] for app in second.serve().await_answer().json("apps")] == [1]
    assert b"u" * 8 not in replica_of(second)
    assert finish(second.start("admin", "inspect")).returncode == 0
