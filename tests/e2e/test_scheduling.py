import json
import os

from harness import finish, kill9

QUEUES = """
[queues.prod]
guarantee = "70%"
[queues."prod.etl"]
guarantee = "100%"
[queues.adhoc]
guarantee = "30%"
"""


def shares(cluster, *files):
    return {queue["path"]: (queue["guarantee_percent"], queue["max_percent"])
            for queue in cluster.json("config", "check", *files)["queues"]}


def test_hadoops_scenarios_give_hadoops_figures(idle, reference):
    cases = json.loads((reference / "cases.json").read_text())
    result = finish(idle.spawn("yarn-cases", reference / "cases.json"))
    assert (result.returncode, result.stdout) == (0, f"{len(cases['cases'])} passed, 0 failed\n")
    cases["cases"][0]["expect"][0]["value"] = "wrong"
    assert finish(idle.spawn("yarn-cases", idle.write("w.json", json.dumps(cases)))).returncode == 1


def test_hadoops_files_load_or_are_refused_with_the_cause(idle, reference):
    refusals = {"capacity-01": "'fifo' is for leaves", "capacity-05": "'fair' is for leaves",
                "capacity-09": "for the label 'default'", "capacity-15": "root has no child queues"}
    trees = {}
    for file in sorted((reference / "configs").glob("*.xml")):
        if file.name[:11] in refusals:
            assert refusals[file.name[:11]] in idle.refused("config", "check", file)
        else:
            trees[file.name[:11]] = shares(idle, file)
            imported = idle.write("imported.toml", idle.ok("config", "import", file))
            assert shares(idle, imported) == trees[file.name[:11]]
    assert trees["capacity-02"]["root.cwpoc.cwpoc-signals.cwpoc-signals-large"] == (2.38, 100)
    assert trees["capacity-06"]["root.data_high.user37"] == (40, 80)
    assert trees["capacity-11"]["root.default"] == (10, 100)
    assert trees["fair-04-wei"]["root.hive"] == (90, 100)
    assert len(trees["fair-01-fou"]) == 27


def test_a_cluster_runs_on_hadoops_own_file(idle):
    properties = {"root.queues": "a,b", "root.a.capacity": "50", "root.b.capacity": "50",
                  "root.a.maximum-capacity": "50"}
    xml = idle.write("capacity-scheduler.xml", "<configuration>" + "".join(
        f"<property><name>yarn.scheduler.capacity.{name}</name><value>{value}</value></property>"
        for name, value in properties.items()) + "</configuration>")
    idle.ok("up", "--cores", 1, "--memory", "4G", "--config", xml)
    plan = idle.ok("run", "--dry-run", "--queue", "a", "--memory", "1M", "--array", "1-9",
                   "--", "x")
    assert plan.startswith("2 of 9 containers would start now in queue 'a': 2 on node-1; then")
    assert idle.json("apps") == []


def test_work_takes_back_its_guarantee_and_the_borrower_runs_again(idle):
    cluster = idle.up(cores=4, memory="4G", config=QUEUES + '[preemption]\ngrace = "1s"')
    events, go = cluster.fifo("events"), cluster.fifo("go")
    borrower = cluster.start("run", "--queue", "adhoc", "--array", "1-4", "--", "sh", "-c",
                             f"trap 'echo warned >{events}; exit 0' TERM; echo started >{events};"
                             f"read _ <{go}; echo $HEDDLE_TASK_INDEX")
    assert [events.read() for _ in range(4)] == ["started"] * 4
    assert cluster.ok("run", "--queue", "etl", "--", "echo", "mine") == "mine\n"
    assert [events.read(), events.read()] == ["warned", "started"]
    go.release(4)
    assert (finish(borrower).stdout, borrower.returncode) == ("1\n2\n3\n4\n", 0)
    ends = [c["exit"]["reason"] for c in cluster.json("status", 1, "--containers")["containers"]]
    assert sorted(ends) == ["exited"] * 4 + ["preempted"]


def test_a_waiting_run_says_why_and_a_move_or_reload_frees_it(idle):
    capped = QUEUES + 'max = "50%"'
    cluster = idle.up(config=capped)
    started = cluster.fifo("started")
    holder = cluster.detach("--queue", "adhoc", "--", "sh", "-c", f"echo >{started}; sleep 600")
    started.read()
    run = cluster.start("run", "--queue", "adhoc", "--", "true")
    assert "would pass its maximum of 1 core and 1 GiB (queues.adhoc.max)" in run.stderr.readline()
    assert cluster.json("why", 2)["cause"] == "queue_max"
    assert "[#######+++++            ]  50%   30%        50%" in cluster.ok("queues")
    cluster.ok("move", 2, "prod.etl")
    assert finish(run).returncode == 0

    assert "bad.toml:" in cluster.refused("config", "reload", cluster.write("bad.toml", "x = 1"))
    cluster.ok("config", "reload", cluster.write("wider.toml", QUEUES))
    kill9(cluster.pid("manager"))
    cluster.ok("up")
    cluster.ok("run", "--queue", "adhoc", "--", "true")
    assert cluster.json("status", holder)["tasks"]["running"] == 1


def test_a_gang_knows_its_ranks_and_peers(cluster):
    output = cluster.ok("run", "--gang", "--apart", "node", "--array", "1-3", "--", "sh", "-c",
                        "echo $HEDDLE_GANG_RANK $HEDDLE_NODE $HEDDLE_GANG_NODES $HEDDLE_GANG_HOSTS")
    members = [line.split() for line in output.splitlines()]
    nodes = [node for _, node, _, _ in members]
    assert sorted(nodes) == ["node-1", "node-2", "node-3"]
    assert members == [[str(rank), node, ",".join(nodes), ",".join([os.uname().nodename] * 3)]
                       for rank, node in enumerate(nodes)]


def test_hosts_labels_and_named_resources_choose_the_node(cluster):
    node = cluster.start("node", "--name", "big", "--label", "fast", "--gpus", 2)
    while "registered" not in node.stderr.readline():
        pass
    where = ["--", "printenv", "HEDDLE_NODE"]
    assert cluster.ok("run", "--label", "fast", "--gpus", 2, *where) == "big\n"
    assert cluster.ok("run", "--host", "node-2", "--after", 1, *where) == "node-2\n"
    assert cluster.ok("run", "--avoid", "node-1,node-2", *where) == "node-3\n"
    assert "did you mean 'node-2'" in cluster.refused("run", "--host", "nod-2", *where)
    assert "no node or rack named 'nod-2'" in cluster.refused("run", "--avoid", "nod-2", *where)
    assert "1 gpu" in cluster.refused("run", "--gpus", 1, *where)


def test_users_are_mapped_limited_and_administered_by_queue(shared):
    cluster = shared.up(config="""
        [queues.home]
        per_user = true
        admins = ["@sys"]
        [queues.prod]
        submit = ["bin"]
        [[mappings]]
        queue = "home"
        """)
    app = cluster.detach("--", "sleep", 600, user=1)
    assert cluster.json("status", app)["queue"] == "home.daemon"
    assert "daemon may not submit" in cluster.refused("move", app, "prod", user=1)
    assert "belongs to daemon" in cluster.refused("kill", app, user=2)
    assert "only an admin" in cluster.refused("config", "reload", "heddle.toml", user=2)
    cluster.ok("kill", app, user=3)
    cluster.ok("config", "reload", cluster.write("new.toml", 'manager.admins = ["bin"]'))
    cluster.ok("config", "reload", "heddle.toml", user=2)
