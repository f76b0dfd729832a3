"""Large commands reach every task whole, and cost no node its connection."""
import hashlib

from hadoop_wire import launch, resource
from harness import finish
from test_hadoop import Master, ask, open_gateway

DIGEST = 'printf "%s\\n" "$@" "$LARGE" | md5sum'


def digest(*lines):
    return hashlib.md5("".join(f"{line}\n" for line in lines).encode()).hexdigest() + "  -\n"


def assert_never_dropped(cluster):
    assert "is suspect" not in (cluster.home / "log/manager.log").read_text()


def test_a_gang_with_a_megabyte_of_arguments_runs_once(idle):
    cluster = idle.up(memory="8G")
    words = [letter * 100_000 for letter in "abcdefghij"]
    run = cluster.start("run", "--array", "1-100", "--gang", "--cores", "0.01", "--memory", "32M",
                        "--env", "LARGE=" + "z" * 100_000, "--", "sh", "-c", DIGEST, "sh", *words)
    assert run.communicate(timeout=60)[0] == digest(*words, "z" * 100_000) * 100
    assert len(cluster.json("status", 1, "--containers")["containers"]) == 100
    assert_never_dropped(cluster)


def test_each_task_gets_its_own_line_and_every_file(idle):
    cluster = idle.up(nodes=2)
    lines = ["a", "b" * 20_000, "c d", "e" * 9000, "f"]
    files = [word for number in range(40)
             for word in ("--file", cluster.write(f"file-{number}", f"{number}\n"))]
    padding = "x" * 30_000
    printed = cluster.ok("run", "--each-line", cluster.write("lines", "\n".join(lines)), *files,
                         "--", "sh", "-c", DIGEST + "; cat file-* | wc -l", "sh",
                         padding + "{}" + padding, "{}")
    assert printed == "".join(
        digest(padding + line + padding, line, "") + "40\n" for line in lines)


def test_a_burst_of_commands_with_nothing_in_common_drops_nobody(idle):
    cluster = idle.up(memory="8G")
    result = finish(cluster.spawn("sdk-calls", "unlike", 64))
    assert (result.returncode, result.stderr) == (0, "")
    assert_never_dropped(cluster)


def test_a_yarn_master_s_containers_get_their_own_variables_and_resources(idle):
    cluster = open_gateway(idle)
    master = Master(cluster)
    master.register()
    data = cluster.write("data", "")
    containers = master.gather(3, 3, {1: ask(3)})
    for number, container in enumerate(containers):
        files = [resource(f"lib/{index}", data) for index in range(40 + number)]
        master.start(container, launch("exit $(($(ls lib | wc -l) + ${#LARGE} - 100000))", files,
                                       LARGE="x" * (100_000 + 10 * number)))
    statuses = master.ends(3)
    assert [statuses[container.at(1)] for container in containers] == [40, 51, 62]
