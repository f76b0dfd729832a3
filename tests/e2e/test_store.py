import contextlib
import resource
import sqlite3

from harness import kill9


def tamper(cluster, sql):
    with contextlib.closing(sqlite3.connect(cluster.home / "manager/store.db")) as store:
        store.executescript(sql)


def test_a_restore_holds_unfinished_work_and_repeats_no_id(idle):
    cluster = idle.up(cores=1)
    started, go = cluster.fifo("started"), cluster.fifo("go")
    lines = cluster.write("lines.txt", "a\nb\nc\n")
    app = cluster.detach("--each-line", lines, "--", "sh", "-c",
                         f"echo $0 | tee {started}; read _ <{go}")
    go.release()
    assert (started.read(), started.read()) == ("a", "b")
    cluster.ok("admin", "backup", "backup")
    assert (cluster.folder / "backup").stat().st_mode & 0o077 == 0
    assert "already exists" in cluster.refused("admin", "backup", "backup")
    later = cluster.detach("--", "true")
    assert "heddle down" in cluster.refused("admin", "restore", "backup")
    cluster.ok("down")

    assert "1 unfinished application held" in cluster.call("admin", "restore", "backup").stderr
    cluster.ok("up")
    assert cluster.json("status", app)["state"] == "held"
    assert cluster.detach("--", "true") != later
    go.release(2)
    cluster.ok("admin", "release", app)
    assert cluster.ok("logs", "-f", app) == "a\nb\nc\n"


def test_damage_is_named_and_a_backup_repairs_it(idle):
    cluster = idle.up()
    cluster.ok("run", "--", "true")
    cluster.ok("admin", "backup", "backup")
    cluster.ok("down")
    assert cluster.json("admin", "inspect")["app_records"] == 1
    tamper(cluster, "UPDATE blocks SET entries = zeroblob(64) "
                    "WHERE first = CAST('live/app/0000000001' AS BLOB)")
    assert "the record 'live/app/0000000001'" in cluster.refused("up")
    assert "the record 'live/app/0000000001'" in cluster.call("admin", "inspect").stderr
    assert "damaged" in cluster.refused("admin", "restore", cluster.write("junk", "junk" * 999))
    cluster.ok("admin", "restore", "backup")
    cluster.ok("up")
    assert cluster.json("status", 1)["state"] == "succeeded"


def test_a_newer_format_is_refused_by_name(cluster):
    cluster.ok("down")
    tamper(cluster, "PRAGMA user_version = 3")
    assert "has store format 3, and this Heddle reads format 2" in cluster.refused("up")


def test_a_disk_that_takes_no_more_refuses_new_work_and_corrupts_nothing(idle):
    cluster = idle.up()
    started, go = cluster.fifo("started"), cluster.fifo("go")
    app = cluster.detach("--", "sh", "-c", f"echo >{started}; read _ <{go}; echo done")
    started.read()
    unlimited = resource.RLIM_INFINITY
    written = (cluster.home / "manager/store.db-wal").stat().st_size
    resource.prlimit(cluster.pid("manager"), resource.RLIMIT_FSIZE, (written, unlimited))
    for _ in range(2):
        assert "not submitted" in cluster.refused("run", "--", "true")
    assert cluster.json("status", app)["state"] == "running"
    go.release()
    resource.prlimit(cluster.pid("manager"), resource.RLIMIT_FSIZE, (unlimited, unlimited))
    assert cluster.ok("logs", "-f", app) == "done\n"
    kill9(cluster.pid("manager"))
    cluster.ok("up")
    assert len(cluster.json("apps")) == 1
    assert cluster.json("admin", "inspect")["damaged"] == 0
