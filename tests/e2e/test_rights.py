"""Rights that end: with a group, a reload or a revocation. And the log of what was refused."""
import os
import signal

import pytest

from harness import await_exit, until
from hosts import Host
from test_joining import join, log_in, start_manager
from web import Web

MEMBERS = "root:x:0:\ndaemon:x:1:\nbin:x:2:\nscience:x:4242:{0}\nops:x:4243:{0}\n"
RULES = 'admins = ["@ops"]\n[queues.lab]\nsubmit = ["@science"]\n'


@pytest.fixture
def manager(shared):
    """It has a group file of its own, in which `daemon` and `bin` begin with every right."""
    groups = shared.write("group", MEMBERS.format("daemon,bin"))
    config = shared.write("manager.toml", f"[manager]\n{RULES}")
    enter = ["unshare", "--mount", "sh", "-c", f'mount --bind {groups} /etc/group; exec "$@"', "-"]
    host = Host(shared, "manager", enter).serve("heddle", "manager", "--config", config)
    return host.await_answer()


def rights(host):
    return [host.call(*command).returncode == 0 for command in (
        ["run", "--detach", "--queue", "lab", "--", "true"], ["admin", "credentials"])]


def web_as(manager, user):
    """Past the group file's mount, which an ordinary user cannot make."""
    return Web(Host(manager.cluster, "manager"), user=user)


def test_a_credential_follows_its_users_groups_unless_they_were_fixed(manager):
    join(Host(manager.cluster, "manager"), "far", system_users='"daemon", "bin"')
    follows = log_in(manager, user="daemon")
    fixed = log_in(manager, "--group", "science", "--group", "ops", user="bin", name="desk")
    webs = [Web(follows), web_as(manager, 1), Web(fixed)]

    def admins():
        return [web.get("/api/v1/session")["admin"] for web in webs]
    assert rights(follows) == rights(fixed) == [True, True] and admins() == [True] * 3
    manager.cluster.write("group", MEMBERS.format(""))
    assert rights(follows) == [False, False] and rights(fixed) == [True, True]
    until(lambda: admins() == [False, False, True])
    manager.cluster.write("group", MEMBERS.format("daemon"))
    assert rights(follows) == [True, True]


@pytest.mark.parametrize("how", ["group", "reload"])
def test_an_open_connection_loses_an_admins_rights(manager, how):
    local = Host(manager.cluster, "manager")
    join(local, "far", system_users='"daemon"')
    app = local.ok("run", "--detach", "--queue", "lab", "--", "sh", "-c",
                   "echo private; sleep 600", user=1).strip()
    follow = local.start("logs", "-f", app, user=2)
    assert follow.stdout.readline() == "private\n"
    if how == "group":
        manager.cluster.write("group", MEMBERS.format("daemon"))
    else:
        manager.cluster.write("manager.toml", RULES.partition("\n")[2])
        local.ok("config", "reload", "manager.toml")
    await_exit(follow.pid)
    assert "belongs to daemon" in follow.stderr.read()


def test_a_console_session_follows_its_users_groups(manager):
    local, web = Host(manager.cluster, "manager"), web_as(manager, 1)
    link = local.ok("ui", user=1).strip().removeprefix(web.url)
    with web.open("GET", link, headers={}) as answer:
        web.headers = {"Cookie": answer.headers["Set-Cookie"].partition(";")[0],
                       "X-Heddle-Key": answer.headers["Location"].partition("=")[2]}
    assert web.get("/api/v1/session")["admin"]
    manager.cluster.write("group", MEMBERS.format(""))
    until(lambda: not web.get("/api/v1/session")["admin"])


def test_a_revoked_node_stops_its_containers(idle):
    manager, told = start_manager(idle), idle.fifo("told")
    join(manager, "far")
    manager.ok("run", "--detach", "--", "sh", "-c", f"echo $$ >{told}; exec sleep 600")
    task = told.read()
    manager.ok("admin", "revoke", "--node", "far")
    await_exit(task)


def test_repeated_refusals_are_folded_and_counted(idle):
    manager = start_manager(idle)
    laptop = log_in(manager)
    manager.ok("admin", "revoke", "--user", manager.audit()[0]["detail"].split()[1])
    for _ in range(8):
        laptop.refused("apps")
        manager.refused("admin", "resume", "nowhere")
    assert [event["what"] for event in manager.audit()[2:]] == ["connect", "resumeNode"]
    os.rename(manager.home / "log/audit.log", manager.home / "log/shipped")
    manager.stop(signal.SIGTERM)
    assert sorted((event["what"], event["count"]) for event in manager.audit()) == [
        ("connect", 7), ("resumeNode", 7)]
