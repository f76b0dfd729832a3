"""A release's cluster is upgraded while it works, as the operator's guide says."""
import pytest

from contents import LINES, check_whole, check_work_finishes, detach, fill, tasks_of
from harness import finish, is_alive
from installation import BOB, PRESENT, STORES, Installation, Machine


@pytest.mark.parametrize("store", STORES)
def test_containers_run_on_under_the_old_keeper_and_each_task_runs_once(cluster, released, store):
    site = Installation(cluster, store)
    site.install(released)
    filled = fill(site)
    keeper = site.worker.keeper()
    follower = site.manager.start("logs", "-f", filled["batch"], bufsize=0, text=False)
    followed = follower.stdout.readline()

    site.stop_daemons()
    site.install(PRESENT)
    site.start_manager()
    site.start_node(site.worker)
    site.start_node(site.spare)
    check_whole(site, filled)
    check_work_finishes(site, filled, LINES)
    rest = finish(follower)
    assert rest.returncode == 0, rest.stderr
    assert (followed + rest.stdout).decode() == site.manager.ok("logs", filled["batch"])
    assert site.worker.keeper() == keeper and is_alive(keeper)

    site.manager.ok("admin", "drain", "worker", "--wait")
    site.worker.ok("down")
    site.worker.stop()
    site.start_node(site.worker)
    site.manager.ok("admin", "resume", "worker")
    assert site.worker.keeper() != keeper
    assert site.laptop.ok("logs", filled["history"][3], "--tail", 1) == "2000\n"
    assert site.laptop.ok("run", "--", "id", "-un") == f"{BOB.pw_name}\n"


def test_tasks_are_found_in_a_batch_that_both_versions_recorded(cluster, released):
    """Only the results from after the upgrade are in the index."""
    site = Installation(cluster, "sqlite")
    site.install(released)
    site.configure()
    site.start_manager()
    site.start_node(site.worker, "--join", site.manager.ok("admin", "join-token").strip())
    script = (f"i=$HEDDLE_TASK_INDEX; [ $i != 12 ] || {{ echo >{site.started}; "
              f"read _ <{site.gate}; }}; [ $((i % 5)) != 0 ]")
    app = detach(site.manager, "--array", "1-24", "--cores", 2, "--", "sh", "-c", script)
    site.started.read()

    site.stop_daemons()
    site.install(PRESENT)
    site.start_manager()
    site.start_node(site.worker)
    assert tasks_of(site, app, "index", states=["failed", "running"]) == [[5], [10], [12]]
    site.gate.release()
    assert site.manager.call("wait", app).returncode != 0
    assert tasks_of(site, app, "index", states=["failed"]) == [[5], [10], [15], [20]]
    assert tasks_of(site, app, "index") == [[index] for index in range(1, 25)]


def test_a_cluster_from_up_keeps_its_settings_history_and_reload(cluster, released):
    home = Machine(cluster, "home").install(released)
    home.ok("up", "--nodes", 2, "--cores", 3, "--memory", "1G", "--config",
            cluster.write("first.toml", "[queues.default]"))
    home.ok("config", "reload", cluster.write("second.toml", "[queues.default]\n[queues.added]"))
    home.ok("run", "--queue", "added", "--", "echo", "before")
    home.ok("down")

    home.install(PRESENT).ok("up")
    assert [node["capacity"] for node in home.json("nodes")] == [
        {"cores": 3, "memory_mib": 1024}] * 2
    assert home.ok("logs", 1) == "before\n"
    assert home.ok("run", "--queue", "added", "--", "echo", "after") == "after\n"


def test_the_release_refuses_an_upgraded_store_and_its_own_backup_takes_it_back(cluster, released):
    home = Machine(cluster, "home").install(released)
    home.ok("up")
    home.ok("run", "--", "echo", "before")
    home.ok("admin", "backup", "before.backup")
    home.ok("down")
    assert home.install(PRESENT).json("admin", "inspect")["format"] == 1
    home.ok("up")
    home.ok("down")
    assert home.json("admin", "inspect")["format"] == 2

    home.install(released)
    assert "has store format 2, and this Heddle reads format 1" in home.refused("up")
    home.ok("admin", "restore", "before.backup")
    home.ok("up")
    assert home.json("status", 1)["state"] == "succeeded"
