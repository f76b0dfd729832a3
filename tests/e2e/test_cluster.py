import re
import socket

from harness import finish, is_alive, kill9


def test_down_leaves_no_process_and_up_resumes_the_work(cluster):
    pids, go = cluster.fifo("pids"), cluster.fifo("go")
    run = cluster.start("run", "--", "sh", "-c", f"echo $$ >{pids}; read _ <{go}")
    task = pids.read()
    assert "1 unfinished application will resume" in cluster.call("down").stderr
    assert "no cluster is running" in finish(run).stderr
    assert cluster.daemons() == [] and not is_alive(task)
    cluster.ok("up")
    pids.read()
    go.release()
    cluster.ok("wait", 1)


def test_up_again_restarts_only_what_died_with_the_same_settings(cluster):
    before = cluster.json("nodes"), cluster.pid("manager"), cluster.pid("node-1")
    kill9(cluster.pid("node-2"))
    cluster.ok("up")
    assert (cluster.json("nodes"), cluster.pid("manager"), cluster.pid("node-1")) == before
    assert "heddle down" in cluster.refused("up", "--nodes", 5)


def test_a_taken_port_is_given_up_and_the_nodes_follow(cluster):
    host, port = cluster.json("info")["address"].split(":")
    kill9(cluster.pid("manager"))
    with socket.create_server((host, int(port))):
        cluster.ok("up")
    assert cluster.json("info")["address"] != f"{host}:{port}"
    cluster.ok("run", "--", "true")


def test_a_home_too_long_for_a_socket_address_works(idle):
    idle.homes = [idle.folder / ("long " * 40)]
    idle.env["HEDDLE_HOME"] = str(idle.homes[0])
    assert idle.up().ok("run", "--", "echo", "fine") == "fine\n"


def test_foreground_daemons_make_a_cluster(idle):
    manager = idle.start("manager")
    while "listening on" not in manager.stderr.readline():
        pass
    node = idle.start("node", "--name", "big", "--rack", "r7", "--cores", 3)
    while "registered" not in node.stderr.readline():
        pass
    assert idle.json("nodes")[0]["rack"] == "r7"
    assert idle.ok("run", "--", "printenv", "HEDDLE_NODE") == "big\n"
    assert "already running" in idle.refused("manager")


def test_a_wrong_configuration_starts_nothing(idle):
    config = idle.write("bad.toml", '[timeouts]\nnod = "1m"\n')
    assert "bad.toml:2: timeouts.nod: unknown key; did you mean 'node'?" in idle.refused(
        "up", "--config", config)
    assert idle.daemons() == []


def test_every_command_has_help_with_an_example(idle):
    def check(*path):
        text = idle.ok(*path, "--help")
        assert "Example:\n  heddle " in text
        for name in re.findall(r"^  ([a-z]+)  ", text.partition("commands:\n")[2], re.M):
            check(*path, name)
    check()


def test_an_ordinary_user_runs_a_cluster_for_their_own_work_only(shared):
    shared.user = 1
    cluster = shared.up(nodes=2)
    assert cluster.ok("run", "--", "id", "-u") == "1\n"
    assert "no node can run work as bin" in cluster.refused("run", "--", "true", user=2)


def test_the_example_application_runs_managed_and_unmanaged(cluster):
    assert cluster.ok("submit", "--cores", "0.1", "--", "primes") == "78498 primes\n"
    assert finish(cluster.spawn("primes", "here")).stdout == "78498 primes\n"
    assert [(app["master"], app["progress"]) for app in cluster.json("apps")] == [
        ("managed", 1), ("unmanaged", 1)]
    assert "heddle submit" in finish(cluster.spawn("primes")).stderr
