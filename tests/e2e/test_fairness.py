"""Two ordinary users share a queue that nobody has configured."""
import pytest
from harness import until

DAEMON, BIN = 1, 2
FLOOD = ["--array", "1-100000", "--", "sleep", 0.2]


def users(cluster):
    return {user["name"]: user for user in cluster.json("queues")[1]["users"]}


@pytest.mark.parametrize("config", [None, 'queues.default.order = "drf"'])
def test_neither_a_large_array_nor_its_priority_shuts_another_user_out(shared, config):
    cluster = shared.up(config=config)
    flood = cluster.detach("--priority", 1000000, *FLOOD, user=DAEMON)
    until(lambda: cluster.json("status", flood)["tasks"]["succeeded"] > 0)
    assert cluster.ok("run", "--", "id", "-un", user=BIN) == "bin\n"
    status = cluster.json("status", flood)
    assert (status["state"], status["passes_users"]) == ("running", False)


def test_the_first_free_core_goes_to_the_other_user_and_why_says_so(shared):
    cluster = shared.up(cores=1)
    array = cluster.detach("--array", "1-1000", "--", "sleep", 600, user=DAEMON)
    until(lambda: cluster.json("status", array)["tasks"]["running"] == 1)
    other = cluster.detach("--", "sleep", 600, user=BIN)
    until(lambda: "bin is next in turn in queue 'default'" in cluster.ok("why", other, user=BIN))
    assert ("daemon is number 2 of 2 users in turn in queue 'default', with 100% of the cluster now"
            in cluster.ok("why", array, user=DAEMON))
    seen = users(cluster)
    assert [(seen[name]["turn"], seen[name]["share_percent"]) for name in ("bin", "daemon")] == [
        (1, 0), (2, 100)]
    assert seen["daemon"]["past_percent"] > seen["bin"]["past_percent"] == 0
    cluster.ok("kill", array, "--task", 1, user=DAEMON)
    until(lambda: cluster.json("status", other)["tasks"]["running"] == 1)
    assert cluster.json("status", array)["tasks"]["running"] == 0


def test_only_admins_and_those_whom_a_queue_allows_pass_other_users(shared):
    cluster = shared.up(cores=1, config="""
        [queues.default]
        priority_users = ["bin"]
        max_priority = 5
        [queues.other]
        """)
    forever = ["--priority", 9, "--array", "1-2", "--", "sleep", 600]
    plain = cluster.detach(*forever, user=DAEMON)
    allowed = cluster.detach(*forever, user=BIN)
    until(lambda: "orders only daemon's own work" in cluster.ok("why", plain))
    until(lambda: "its priority counts as 5 (max_priority)" in cluster.ok("why", allowed))
    cluster.ok("priority", plain, 9)
    cluster.ok("move", allowed, "other", user=BIN)
    assert [cluster.json("status", app)["passes_users"] for app in (plain, allowed)] == [
        True, False]
    cluster.ok("priority", plain, 10, user=DAEMON)
    assert not cluster.json("status", plain)["passes_users"]


def test_a_simulation_weighs_past_use_unless_the_order_is_fifo(idle):
    workload = idle.write("work.toml", """
        [[nodes]]
        cores = 1
        memory = "1G"
        [[jobs]]
        user = "heavy"
        tasks = 1000
        duration = "1m"
        [[jobs]]
        user = "light"
        at = "1h"
        priority = -5
        duration = "1m"
        """)

    def wait_of_light(config):
        report = idle.json("simulate", workload, "--config", idle.write("heddle.toml", config))
        return next(user["wait_s"]["max"] for user in report["runs"][0]["users"]
                    if user["name"] == "light")

    assert wait_of_light("") <= 60
    assert wait_of_light('queues.default.order = "fifo"') == 940 * 60


def test_history_is_weighed_by_parents(idle):
    config = idle.write("heddle.toml", "queues.default.weigh_history = true")
    assert "put it on the parent" in idle.refused("config", "check", config)
