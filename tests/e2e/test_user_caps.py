"""Caps on what a user holds over all queues."""
from harness import until
from test_simulate import FOUR_CORES, jobs, simulate

ALICE, BOB = 1, 2  # The accounts daemon and bin.
CONFIG = """
scheduling.max_per_user = { gpu = 2 }
users.bin.max = { gpu = 3 }
[queues.a]
[queues.b]
"""


def test_two_gpus_each_leaves_the_rest_to_others(shared):
    cluster = shared
    cluster.ok("up", "--cores", 8, "--memory", "8G", "--gpus", 6,
               "--config", cluster.write("heddle.toml", CONFIG))
    many = ("--gpus", 1, "--array", "1-6", "--", "sleep", "600")
    first = cluster.detach("--queue", "a", *many, user=ALICE)
    until(lambda: cluster.json("status", first)["live_containers"] == 2)
    second = cluster.detach("--queue", "b", *many, user=ALICE)
    until(lambda: cluster.json("why", second)["cause"] == "user_cap")
    assert "cap of 2 gpu (scheduling.max_per_user)" in cluster.ok("why", second)
    assert cluster.ok("run", "--queue", "a", "--", "echo", "no gpu", user=ALICE) == "no gpu\n"
    assert "may never use more than 2 gpu" in cluster.refused(
        "run", "--queue", "a", "--gpus", 3, "--", "true", user=ALICE)
    tried = cluster.call("run", "--dry-run", "--queue", "b", *many, user=BOB)
    assert "3 of 6 containers" in tried.stdout and "users.bin.max" in tried.stdout
    cluster.ok("run", "--queue", "b", "--gpus", 3, "--", "true", user=BOB)
    cluster.ok("kill", first)
    until(lambda: cluster.json("status", second)["live_containers"] == 2)


def test_caps_are_checked_and_simulated(idle):
    config = idle.write("heddle.toml", CONFIG)
    assert idle.json("config", "check", config)["user_caps"] == [
        {"user": None, "resource": "gpu", "max": {"gpu": 2}},
        {"user": "bin", "resource": "gpu", "max": {"gpu": 3}}]
    assert "3 gpu" in idle.ok("config", "check", config)
    for wrong, remedy in [("2", "like { gpu = 2"), ('{ gpus = "none" }', "write memory, cores"),
                          ("{ gpu = -1 }", "max_per_user")]:
        assert remedy in idle.refused(
            "config", "check", idle.write("bad.toml", f"scheduling.max_per_user = {wrong}"))
    work = (FOUR_CORES + jobs(user="ann", tasks=4, duration="100s")
            + jobs(user="bo", at="10s", tasks=2, duration="20s"))
    free, capped = simulate(idle, work, "", "scheduling.max_per_user = { cores = 2 }")
    assert free["users"]["bo"]["wait_s"]["max"] == 90
    assert capped["users"]["bo"]["wait_s"]["max"] == 0
