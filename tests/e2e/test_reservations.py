"""One user's large work, waiting or running, does not shut another out."""
from harness import finish, until

ALICE, BOB = 1, 2
SMALL = ("--memory", "64M")


def block_a_gang(cluster, *options):
    """Alice's endless task, and her gang that needs every core. Returns both."""
    endless = cluster.detach(*options, *SMALL, "--", "sleep", 600, user=ALICE)
    until(lambda: "has all that it has asked for" in cluster.ok("why", endless))
    gang = cluster.detach(*options, *SMALL, "--gang", "--array", "1-12", "--", "true", user=ALICE)
    until(lambda: "keeps space for it on 3 nodes" in cluster.ok("why", gang))
    return endless, gang


def test_a_gang_behind_an_endless_task_leaves_the_cluster_to_others_and_then_runs(shared):
    cluster = shared.up(nodes=3, cores=4)
    endless, gang = block_a_gang(cluster)
    for limit in (["--time-limit", "5s"], []):
        assert cluster.ok("run", *limit, *SMALL, "--", "echo", "served", user=BOB) == "served\n"
    assert "meanwhile with a --time-limit of 600 s or less" in cluster.ok(
        "run", "--dry-run", *SMALL, "--", "true", user=ALICE)
    assert cluster.ok("run", "--time-limit", "10m", *SMALL, "--", "echo", "lent",
                      user=ALICE) == "lent\n"

    started = cluster.fifo("started")
    cluster.detach("--time-limit", "5s", *SMALL, "--array", "1-100000", "--", "sh", "-c",
                   f"echo >{started}; sleep 0.5", user=BOB)
    started.read()
    cluster.ok("kill", endless, user=ALICE)
    cluster.ok("wait", gang, user=ALICE)


def test_a_small_queues_gang_does_not_lock_out_a_large_queue_with_preemption_off(shared):
    cluster = shared.up(nodes=3, cores=4, config="""
        preemption.enabled = false
        queues.small.guarantee = "10%"
        queues.large.guarantee = "90%"
    """)
    block_a_gang(cluster, "--queue", "small")
    started = cluster.fifo("started")
    cluster.detach("--queue", "large", *SMALL, "--array", "1-10", "--", "sh", "-c",
                   f"echo started >{started}; exec sleep 600", user=BOB)
    assert [started.read() for _ in range(10)] == ["started"] * 10


def test_a_queue_may_preempt_between_its_users(shared):
    cluster = shared.up(config="""
        queues.default.preempt_users = true
        preemption.grace = "1s"
    """)
    events, go = cluster.fifo("events"), cluster.fifo("go")
    first = cluster.start("run", *SMALL, "--array", "1-2", "--", "sh", "-c",
                          f"trap 'echo warned >{events}; exit 0' TERM; echo started >{events};"
                          f"read _ <{go}; echo $HEDDLE_TASK_INDEX", user=ALICE)
    assert [events.read(), events.read()] == ["started"] * 2
    assert cluster.ok("run", *SMALL, "--", "echo", "mine", user=BOB) == "mine\n"
    assert [events.read(), events.read()] == ["warned", "started"]
    go.release(2)
    assert (finish(first).stdout, first.returncode) == ("1\n2\n", 0)
