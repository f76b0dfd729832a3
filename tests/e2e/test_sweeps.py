"""Lists of task numbers, rows of tables, and what each task is told."""
from harness import finish
from web import Web


def test_numbers_with_gaps_print_in_order_and_in_their_turn(idle):
    cluster = idle.up()
    gate = cluster.fifo("gate")
    script = f"[ $HEDDLE_TASK_INDEX != 20 ] || read x < {gate}; echo $HEDDLE_TASK_INDEX"
    run = cluster.start("run", "--array", "20,1-9:4,2", "--", "sh", "-c", script)
    assert [run.stdout.readline() for _ in range(4)] == ["1\n", "2\n", "5\n", "9\n"]
    gate.release()
    assert run.stdout.read() == "20\n" and run.wait() == 0
    assert cluster.ok("logs", 1, "--task", 20) == "20\n"
    assert "has no task 3" in cluster.refused("logs", 1, "--task", 3)
    assert cluster.ok("run", "--array", 5, "--", "printenv", "HEDDLE_TASK_INDEX") == "5\n"
    assert cluster.call("run", "--array", "1-9%0", "--", "true").returncode == 2


def test_a_spreadsheet_runs_alike_from_the_command_line_http_and_the_sdk(idle):
    cluster = idle.up()
    table = '\ufeffA;B;\r\n0,5;"$(x); ""{a}""";\r\n;;\r\n2;"two\r\nlines";\r\n'
    cluster.write("t.csv", table)
    values = '$(x); "{a}"\ntwo\nlines\n'
    assert cluster.ok("run", "--each-row", "t.csv", "--", "echo", "{b}") == values
    web = Web(cluster)
    app = web.ok("POST", "/api/v1/apps", {"command": ["echo", "{b}"], "rows": table})["id"]
    assert cluster.ok("wait", app) == "" and cluster.ok("logs", app) == values
    assert finish(cluster.spawn("sdk-calls", "rows", table)).returncode == 0
    assert cluster.ok("logs", 3, "--task", 9) == "two\nlines\n"

    script = 'echo {a} "${HEDDLE_COLUMN_B}" {{a}} | awk "{print}"'
    assert cluster.ok("run", "--each-row", "t.csv", "--", "sh", "-c", script) == (
        '0,5 $(x); "{a}" {a}\n2 two\nlines {a}\n')
    assert "t.csv:2: the value holds '$'" in cluster.refused(
        "run", "--each-row", "t.csv", "--", "sh", "-c", "echo {b}")
    for fields, problem in [({"rows": "a,b\n1\n"}, "rows:2: the row has 1 value"),
                            ({"hosts": ["node-1"], "prefer_hosts": ["node-1"]}, "not both"),
                            ({"avoid": ["nowhere"]}, "nowhere")]:
        assert problem in web.call("POST", "/api/v1/apps", {"command": ["true"], **fields}).text
    assert len(cluster.json("apps")) == 4


def test_a_task_is_told_of_itself_and_not_of_its_caller(idle):
    cluster = idle.up()
    names = ["CORES", "MILLICORES", "MEMORY_MIB", "TASK_COUNT", "TASK_RUN", "COLUMN_X"]
    script = "echo " + " ".join(f"$HEDDLE_{name}" for name in names)
    assert cluster.ok(
        "run", "--array", "3,7", "--cores", 0.5, "--memory", "64M", "--retries", 1, "--env-all",
        "--", "sh", "-c", script + "; [ $HEDDLE_TASK_RUN = 2 ]",
        env={f"HEDDLE_{name}": "leaked" for name in names}) == "1 500 64 2 2\n" * 2
    assert cluster.ok("run", "--env", "HEDDLE_TASK_COUNT=9", "--",
                      "printenv", "HEDDLE_TASK_COUNT") == "9\n"


def test_chdir_chooses_where_tasks_start(idle):
    cluster = idle.up()
    folder = cluster.folder.resolve() / "sub"
    folder.mkdir()
    assert cluster.ok("run", "--chdir", "sub", "--", "sh", "-c", "pwd -P; echo $PWD",
                      env={"PWD": str(cluster.folder)}) == f"{folder}\n" * 2
    for missing, problem in [("sbu", "no folder 'sbu'"), (folder / "x", "cannot enter")]:
        said = cluster.refused("run", "--chdir", missing, "--", "true")
        assert problem in said and "--chdir" in said


def test_output_does_not_wait_for_tasks_that_were_cancelled_before_their_turn(idle):
    cluster = idle.up()
    started, gate = cluster.fifo("started"), cluster.fifo("gate")
    script = (f"case $HEDDLE_TASK_INDEX in 1|11) echo > {started}; read x < {gate};; esac; "
              "echo $HEDDLE_TASK_INDEX")
    run = cluster.start("run", "--array", "1-11:2%1", "--", "sh", "-c", script)
    started.read()
    cluster.ok("kill", 1, "--task", "3,7")
    gate.release()
    assert [run.stdout.readline() for _ in range(3)] == ["1\n", "5\n", "9\n"]
    gate.release()
    assert run.stdout.read() == "11\n"
    assert cluster.call("logs", 1).stdout == "1\n5\n9\n11\n"
