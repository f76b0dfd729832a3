import base64
import getpass
import os
import ssl
import subprocess

import pytest

from harness import finish, read_proc, until
from hosts import Host, free_port
from wire import frame, over_tls, replies, token_in

ME = getpass.getuser()


def start_manager(cluster, settings=""):
    config = cluster.write("manager.toml",
                           f'[manager]\nlisten = "127.0.0.1:{free_port()}"\n{settings}')
    return Host(cluster, "manager").serve("heddle", "manager", "--config", config).await_answer()


def join(manager, name, token=None, system_users=f'"{ME}"'):
    config = manager.cluster.write(f"{name}.toml", f"[node]\nsystem_users = [{system_users}]")
    node = Host(manager.cluster, name).serve(
        "heddle", "node", "--name", name, "--config", config,
        "--join", token or manager.ok("admin", "join-token").strip())
    until(lambda: state_of(manager, name) == "running")
    return node


def state_of(manager, name):
    return {node["name"]: node["state"] for node in manager.json("nodes")}.get(name)


def log_in(manager, *options, user=ME, name="laptop"):
    laptop = Host(manager.cluster, name)
    laptop.secret = manager.ok("admin", "issue", user, *options).strip()
    laptop.ok("login", laptop.secret)
    return laptop


def decoded(secret):
    return base64.urlsafe_b64decode(secret.split("-", 2)[2] + "==")


@pytest.fixture
def manager(idle):
    return start_manager(idle)


def test_a_machine_joins_with_one_string_and_a_user_logs_in_with_another(manager):
    token = manager.ok("admin", "join-token")
    assert len(token.split()) == 1
    node = join(manager, "far", token.strip())
    assert token[-60:-1].encode() not in read_proc(node.daemon.pid, "cmdline")
    laptop = log_in(manager)
    assert (laptop.home / "login").stat().st_mode & 0o077 == 0
    data = manager.cluster.write("data", "shipped")
    assert laptop.ok("run", "--file", data, "--", "sh", "-c", "cat data; echo . $HEDDLE_NODE") == (
        "shipped. far\n")
    assert "only an admin" in laptop.refused("admin", "join-token")
    log_in(manager, "--admin", name="desk").ok("admin", "drain", "far")
    laptop.ok("logout")
    assert "no cluster is running" in laptop.refused("apps")


def test_a_secret_may_come_from_a_file_as_mail_and_editors_leave_it(manager):
    secret = manager.ok("admin", "issue", ME).strip()
    folded = "\r\n".join(secret[at:at + 72] for at in range(0, len(secret), 72))
    laptop = Host(manager.cluster, "laptop")
    with open(manager.cluster.write("saved", f"\ufeff\r\n{folded} \r\n\r\n")) as file:
        laptop.ok("login", stdin=file)
    laptop.ok("login", "saved")
    assert "No such file" in laptop.refused("login", "svaed")
    assert "copy all of it" in laptop.refused("login", secret[:200])
    assert "not a user's credential" in laptop.refused(
        "login", manager.ok("admin", "join-token").strip())


def test_joining_verifies_the_manager_and_the_token(idle, manager):
    token = manager.ok("admin", "join-token").strip()
    far = Host(idle, "far")
    enrol = ["node", "--enrol-only", "--name", "far", "--join"]
    assert "has not joined" in far.refused("node")
    assert "not a join token" in far.refused(*enrol, manager.ok("admin", "issue", ME).strip())
    brief = manager.ok("admin", "join-token", "--expires", "1ms").strip()
    assert "has expired" in far.refused(*enrol, brief)

    far.ok(*enrol, token)
    far.ok(*enrol, manager.ok("admin", "join-token").strip())
    assert "has already joined" in Host(idle, "other").refused(*enrol, token)

    manager.stop()
    Host(idle, "impostor").serve(*manager.command).await_answer()
    assert "not this cluster's manager" in Host(idle, "late").refused(*enrol, token)


def test_revoking_closes_connections_for_good(manager):
    node, laptop = join(manager, "far"), log_in(manager)
    run = laptop.spawn("heddle", "run", "--", "sh", "-c", "echo begun; sleep 600")
    assert run.stdout.readline() == "begun\n"
    listed = {entry["kind"]: entry for entry in manager.json("admin", "credentials")}
    assert sorted(listed) == ["join", "node", "user"] and listed["user"]["name"] == ME
    manager.ok("admin", "revoke", "--user", ME)
    assert "has been revoked" in finish(run).stderr
    manager.ok("admin", "revoke", "--node", "far")
    manager.ok("admin", "revoke", listed["join"]["id"])
    until(lambda: manager.ok("nodes") and "has been revoked" in node.log())
    manager.stop()
    manager.serve().await_answer()
    assert state_of(manager, "far") == "stopped" and manager.json("admin", "credentials") == []
    assert "has been revoked" in laptop.refused("apps")
    assert "no such credential" in manager.refused("admin", "revoke", "--node", "far")


def test_a_revoked_node_may_join_again_but_its_old_credential_stays_dead(manager):
    token = manager.ok("admin", "join-token").strip()
    node = join(manager, "far", token)
    stolen = token_in((node.home / "nodes/far/credential").read_bytes())
    assert "has joined as 'far'" in manager.refused("node", "--name", "far")
    manager.ok("admin", "revoke", "--node", "far")
    node.stop()
    join(manager, "far", token)
    assert "has been revoked" in replies(over_tls(manager),
                                         frame(f"(hello = (version = 1, token = {stolen}))"))


def test_credentials_and_certificates_renew_while_work_goes_on(idle):
    manager = start_manager(idle, 'credential_lifetime = "4s"')
    node, laptop = join(manager, "far"), log_in(manager)
    fixed = log_in(manager, "--expires", "4s", name="visitor")
    gate = idle.fifo("gate")
    run = laptop.spawn("heddle", "run", "--", "head", "-1", gate)

    def certificate():
        with over_tls(manager) as connection:
            return ssl.DER_cert_to_PEM_cert(connection.getpeercert(binary_form=True))
    first = certificate()
    until(lambda: subprocess.run(
        ["openssl", "x509", "-checkend", "0"], input=first.encode(), capture_output=True).returncode
        and fixed.call("apps").returncode)
    assert certificate() != first and "has expired" in fixed.refused("apps")
    assert "has expired" in Host(idle, "copy").refused("login", laptop.secret)
    node.stop()
    node.serve()
    gate.release()
    assert finish(run).returncode == 0
    assert len(laptop.json("status", 1, "--containers")["containers"]) == 1


def test_nobody_can_pose_as_a_node(manager):
    node, laptop = join(manager, "far"), log_in(manager)
    tokens = {"node": token_in((node.home / "nodes/far/credential").read_bytes()),
              "user": token_in(decoded(laptop.secret)),
              "joiner": token_in(decoded(manager.ok("admin", "join-token").strip()))}
    register = ('(registerNode = (spec = (name = "near", rack = "r", '
                'capacity = (milliCores = 1000, memoryMib = 1))))')

    def said(token):
        gap = frame("(batch = (sequence = 9))")  # Makes the manager hang up.
        return replies(over_tls(manager), frame(f"(hello = (version = 1, token = {token}))") +
                       frame(register) + gap)
    assert "names another node" in said(tokens["node"])
    assert "can only enrol" in said(tokens["joiner"])
    assert "done" in said(tokens["user"])
    assert "is not this cluster" in said(tokens["user"].replace("role = user", "role = node"))
    assert [node["name"] for node in manager.json("nodes")] == ["far"]


@pytest.mark.skipif(os.geteuid() != 0, reason="running as other users needs root")
def test_a_remote_credential_is_a_system_account_only_where_the_node_allows(manager):
    join(manager, "far", system_users='"daemon"')
    root = log_in(manager, user="root")
    assert "node.system_users" in root.refused("run", "--", "id")
    assert "only an admin" in root.refused("admin", "credentials")
    assert log_in(manager, user="daemon").ok("run", "--", "id", "-un") == "daemon\n"


def test_the_audit_log_says_who_did_what_from_where_and_holds_no_secret(idle):
    manager = start_manager(idle, "[queues.default]\n[queues.other]")
    token = manager.ok("admin", "join-token").strip()
    node, laptop = join(manager, "far", token), log_in(manager)
    app = laptop.ok("run", "--detach", "--name", 'a"\n{b', "--env", "KEY=hush-1", "--", "sh", "-c",
                    "sleep 600", "hush-2").strip()
    laptop.ok("move", app, "other")
    laptop.refused("config", "reload", "manager.toml")
    manager.ok("config", "reload", "manager.toml")
    laptop.ok("kill", app)
    manager.ok("admin", "revoke", "--user", ME)
    laptop.refused("apps")
    events = manager.audit()
    assert [event["event"] for event in events] == [
        "issue", "enrol", "issue", "submit", "move", "refuse", "reload", "kill", "revoke", "refuse"]
    submit = events[3]
    assert (submit["who"], submit["what"], submit["credential"]) == (ME, app, events[2]["what"])
    assert submit["from"].startswith("127.0.0.1:") and 'a"\n{b' in submit["detail"]
    assert " process " in events[6]["from"] and events[5]["what"] == "reload"
    written = str(events) + manager.log() + node.log()
    assert not any(secret in written for secret in ("hush", token[-40:], laptop.secret[-40:]))
