import pytest

from clients import SPARK_3, SPARK_4, Spark, jvm_in
from harness import kill9, until


@pytest.mark.parametrize("home", [SPARK_4, SPARK_3], ids=["4.1", "3.5"])
@pytest.mark.parametrize("mode", ["client", "cluster"])
def test_a_job_shuffles_across_two_nodes(cluster, mode, home):
    # As by default, one of them ships all of Spark's jars. No node has room for both executors.
    job = Spark(cluster, mode, home=home, ships_jars=(mode, home) == ("cluster", SPARK_4),
                settings={"executor.cores": 2})
    executors = job.await_executors(2)
    assert {each["node"] for each in executors} == {"node-1", "node-2"}
    job.check_shuffle()
    job.finish()
    for executor in executors:
        assert "Finished task" in cluster.ok("logs", job.id, "--stderr", "--container",
                                             executor["id"])
    assert ("[(0, 166833)" in cluster.ok("logs", job.id)) == (mode == "cluster")


def test_dynamic_allocation_grows_and_shrinks(cluster):
    job = Spark(cluster, executors=0, settings={
        f"dynamicAllocation.{name}": value for name, value in {
            "enabled": "true", "shuffleTracking.enabled": "true", "shuffleTracking.timeout": "3s",
            "executorIdleTimeout": "3s", "maxExecutors": 3}.items()})
    assert job.executors() == []
    job.order(f"hold {cluster.folder}/go")
    until(lambda: len(job.executors()) == 3)
    cluster.write("go", "")
    assert job.answer() == "[(0, 15)]"
    job.await_executors(0)
    job.check_shuffle()
    job.finish()


def test_one_job_preempts_another_which_then_grows_back(cluster):
    # With a limit of one failure, a preemption that Spark counted would fail the job.
    borrower = Spark(cluster, settings={"executor.cores": 2, "executor.maxNumFailures": 1})
    borrower.await_executors(2)
    borrower.order(f"hold {cluster.folder}/go")
    owner = Spark(cluster, queue="prod", executors=1, settings={"executor.cores": 2})
    owner.check_shuffle()
    assert borrower.ends() == ["preempted"]
    owner.finish()
    cluster.write("go", "")
    assert borrower.answer() == "[(0, 15)]"
    borrower.await_executors(2)
    borrower.finish()


def test_a_job_survives_restarts_of_the_manager_and_the_gateway(cluster):
    job = Spark(cluster, "cluster", executors=1)
    for daemon in ("manager", "hadoop-gateway"):
        executor, = job.await_executors(1)
        kill9(cluster.pid(daemon))
        job.check_shuffle()
        kill9(jvm_in(executor))  # Nobody hears of this until the restart.
        cluster.ok("up")
        until(lambda: [each for each in job.executors() if each["id"] != executor["id"]])
    job.check_shuffle()
    job.finish()


def test_the_executor_of_a_lost_node_is_replaced(cluster):
    job = Spark(cluster, settings={"executor.maxNumFailures": 1, "executor.memory": "2500m"})
    doomed, = (each for each in job.await_executors(2) if each["node"] != job.master()["node"])
    job.order(f"hold {cluster.folder}/go")
    kill9(cluster.pid(doomed["node"]), cluster.keeper(doomed["node"]))
    until(lambda: job.ends() == ["lost"])
    cluster.ok("up")
    cluster.write("go", "")
    assert job.answer() == "[(0, 15)]"
    job.await_executors(2)
    job.finish()


def test_a_killed_master_gets_a_second_attempt(cluster):
    job = Spark(cluster, "cluster", executors=1)
    job.await_executors(1)
    kill9(jvm_in(job.master()))
    assert job.answer() == job.id
    job.check_shuffle()
    job.finish(attempts=2)
