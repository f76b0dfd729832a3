"""Output in files of the user's own, as labelled lines, and as one stream."""
import os
import pwd

from harness import finish, kill9
from web import Web

ALICE, BOB = pwd.getpwnam("daemon"), pwd.getpwnam("bin")
BOTH = "echo 1; echo 2 >&2; echo 3; echo 4 >&2"


def test_files_are_named_for_their_tasks_and_have_no_cap(capped):
    folder = capped.folder
    capped.write("t.csv", "Name,MB\na b,5\n{task},0\n")
    result = capped.call("run", "--each-row", "t.csv", "--output", "out/{app}/{name}.bin",
                         "--error", "err/{task}", "--", "sh", "-c",
                         "head -c {mb}M /dev/zero; echo e >&2")
    assert (result.returncode, result.stdout) == (0, "")
    assert [(folder / "out/1" / name).stat().st_size for name in ("a b.bin", "{task}.bin")] == [
        5 << 20, 0]
    assert (folder / "err/2").read_text() == "e\n"
    for said in (result.stderr, capped.call("logs", 1).stderr):
        assert f"writes stdout to {folder}/out/{{app}}/{{name}}.bin" in said
    own = f"task 1 writes stdout to {folder}/out/1/a b.bin"
    assert own in capped.call("logs", 1, "--task", 1).stderr
    web = Web(capped)
    container = capped.json("tasks", 1)[0]["container"]
    for path, line in [
            ("apps/1/tasks/1/logs", own), (f"containers/{container}/logs", own),
            ("apps/1/logs?stream=stderr", f"application 1 writes stderr to {folder}/err/{{task}}")]:
        assert web.call("GET", f"/api/v1/{path}").text == f"[heddle: {line}]\n"

    odd = folder / "{x}"
    odd.mkdir()
    capped.ok("run", "--file", folder / "t.csv", "--output", "kept", "--", "ls", cwd=odd)
    assert (odd / "kept").read_text() == "t.csv\n"
    capped.ok("run", "--output", "sorted", "--", "bash", "-c",
              "exec > >(sleep 0.3; sort); echo b; echo a")
    assert (folder / "sorted").read_text() == "a\nb\n"

    body = {"command": ["echo", "hello"], "output": "web/{task}"}
    assert "private folder" in web.call("POST", "/api/v1/apps", body).text
    capped.ok("wait", web.ok("POST", "/api/v1/apps", {**body, "directory": str(folder)})["id"])
    assert (folder / "web/0").read_text() == "hello\n"


def test_a_name_that_collides_or_strays_is_refused(idle):
    for lines, options, problem in [
            ("a\nb\n", ["--output", "out"], "'out' collides with that of line 1"),
            ("a/b\n\n./a//b\n", ["--output", "o/{}"], "in:3: its output file 'o/./a//b' collides"),
            ("a\na/b\n", ["--output", "o/{}"], "in:2: its output file 'o/a/b' collides"),
            ("a\nb\n", ["--output", "{task}/../x"], "collides"),
            ("a\na.e\n", ["--output", "{}", "--error", "{}.e"], "in:2: its output file 'a.e' coll"),
            ("a\n../b\n", ["--error", "o/{}.txt"], "in:2: its output file 'o/../b.txt' would"),
            (f"{idle.folder}/b\n", ["--output", "{input}.txt"], "would leave"),
            ("x" * 256, ["--output", "{}"], "longer name"),
            ("a\n", ["--output", "out/"], "names a folder"),
            ("a\n", ["--output", "{taks}"], "stands for nothing"),
            ("a\n", ["--error", "e", "--merge-output"], "keep one")]:
        idle.write("in", lines)
        assert problem in idle.refused("run", "--each-line", "in", *options, "--", "true")
    assert "stands for nothing" in idle.refused("run", "--output", "{}", "--", "true")
    assert "collides with that of task 1" in idle.refused(
        "run", "--array", "1-100000000", "--output", "o{task}", "--error", "o1{task}", "--", "true")


def test_streams_keep_their_order_and_a_failure_its_tail(idle):
    cluster = idle.up()
    result = cluster.call("run", "--merge-output", "--", "sh", "-c", BOTH + "; exit 3")
    assert (result.returncode, result.stdout, result.stderr) == (3, "1\n2\n3\n4\n", "")
    assert "stderr: 4" in cluster.call("wait", 1).stderr
    for options in (["--merge-output"], ["--error", "./both"]):
        result = cluster.call("run", "--output", "both", *options, "--", "sh", "-c",
                              BOTH + "; false")
        assert (cluster.folder / "both").read_text() == "1\n2\n3\n4\n"
        assert result.returncode == 1 and "stderr: 4" in result.stderr
    result = cluster.call("run", "--array", "1-2", "--output", "/dev/null", "--", "sh", "-c", BOTH)
    assert result.stdout == "" and result.stderr.endswith("2\n4\n2\n4\n")


def test_the_file_holds_the_run_that_counted(idle):
    cluster = idle.up()
    started, gate = cluster.fifo("started"), cluster.fifo("gate")
    run = cluster.start("run", "--retries", 1, "--output", "out", "--", "sh", "-c",
                        f"echo run $HEDDLE_TASK_RUN; echo $$ > {started}; read x < {gate}")
    first = started.read()
    with open(cluster.folder / "out", "a") as superseded:
        kill9(int(first), cluster.pid("manager"))
        cluster.ok("up")
        started.read()
        superseded.write("late\n")
    gate.release()
    assert finish(run).returncode == 0
    assert (cluster.folder / "out").read_text() == "run 2\n"


def test_the_file_behind_a_link_is_replaced(idle):
    cluster = idle.up()
    folder = cluster.folder
    (folder / "sub").mkdir()
    (folder / "sub/first").symlink_to("../second")
    (folder / "second").symlink_to("sub/file")
    cluster.ok("run", "--output", "sub/first", "--", "echo", "old")
    with open(folder / "sub/file", "a") as superseded:
        cluster.ok("run", "--output", "sub/first", "--", "echo", "new")
        superseded.write("late\n")
    assert (folder / "sub/file").read_text() == "new\n"
    assert (folder / "sub/first").is_symlink() and (folder / "second").is_symlink()


def test_files_are_written_with_the_users_rights(shared):
    cluster = shared.up()
    folder = cluster.folder

    def run(user, name, **options):
        return cluster.call("run", "--output", name, "--", "echo", user.pw_name, user=user.pw_uid,
                            **options)
    assert run(ALICE, "hers/out", umask=0o027).returncode == 0
    assert [(path.stat().st_uid, path.stat().st_mode & 0o777)
            for path in (folder / "hers", folder / "hers/out")] == [
                (ALICE.pw_uid, 0o750), (ALICE.pw_uid, 0o640)]
    (folder / "link").symlink_to("hers/out")
    cluster.write("roots", "root's\n")
    os.mkfifo(folder / "fifo")
    os.chmod(folder / "fifo", 0o666)
    for name, cause in [("hers/new/out", "Permission denied"), ("link", "Permission denied"),
                        ("roots", "Permission denied"), ("fifo", "nothing reads from it")]:
        result = run(BOB, name)
        assert result.returncode == 126 and f"output to {name} on node-1: {cause}" in result.stderr
    assert (folder / "roots").read_text() == "root's\n"
    with open(folder / "hers/out") as old:
        assert run(ALICE, "link").returncode == 0 and (folder / "link").is_symlink()
        assert os.fstat(old.fileno()).st_nlink == 0
    assert run(ALICE, "hers/out", umask=0).returncode == 0
    assert (folder / "hers/out").stat().st_mode & 0o777 == 0o640
    reader = cluster.fifo("read")
    assert run(BOB, reader).returncode == 0 and reader.read() == "bin"


def test_a_gang_streams_whole_lines_while_it_runs(idle):
    cluster = idle.up()
    gate = cluster.fifo("gate")
    run = cluster.start("run", "--array", "3,8", "--gang", "--stream", "--", "sh", "-c",
                        f"printf 'up\\nhal'; head -c 1 {gate} >/dev/null; echo f; printf end >&2")
    assert {run.stdout.readline() for _ in range(2)} == {"[3] up\n", "[8] up\n"}
    assert sorted(cluster.ok("logs", 1, "--stream").splitlines()) == [
        "[3] hal", "[3] up", "[8] hal", "[8] up"]
    gate.release(2)
    assert sorted(run.stdout) == ["[3] half\n", "[8] half\n"]
    assert sorted(run.stderr) == ["[3] end\n", "[8] end\n"] and run.wait() == 0


def test_streaming_loses_nothing_beyond_the_cap(capped):
    out = capped.ok("run", "--array", "1-2", "--stream", "--", "seq", -1000000, -500000)
    lines = out.splitlines()
    for label in ("[1] ", "[2] "):
        assert [int(line[4:]) for line in lines if line.startswith(label)] == list(
            range(-1000000, -499999))
    assert capped.ok("run", "--stream", "--", "head", "-c", "1025K", "/dev/zero") == (
        "[0] " + "\0" * (1 << 20) + "\n[0] " + "\0" * 1024 + "\n")


def test_streaming_shows_every_run(idle):
    cluster = idle.up()
    out = cluster.ok("run", "--array", "1-2", "--retries", 2, "--stream", "--", "sh", "-c",
                     "echo $HEDDLE_TASK_RUN; [ $HEDDLE_TASK_RUN = 3 ]")
    for printed in (out, cluster.ok("logs", 1, "-f", "--stream")):
        assert sorted(printed.splitlines(), key=lambda line: line[:3]) == [
            f"[{task}] {run}" for task in (1, 2) for run in (1, 2, 3)]
