"""Stored inputs and shipped files that change while their applications wait."""
import shutil
import sqlite3

import pytest


@pytest.fixture
def drained(idle):
    idle.up().ok("admin", "drain", "node-1")
    return idle


def submit(cluster, lines):
    return cluster.detach("--each-line", cluster.write("lines", lines), "--", "echo")


def damage(cluster, content):
    (file,) = [file for file in cluster.home.glob("manager/inputs/*")
               if file.read_text() == content]
    with file.open("r+") as stored:
        stored.write("J")


def outcome(cluster, app):
    output = cluster.call("logs", "-f", app).stdout
    cluster.call("wait", app)
    return cluster.json("status", app)["state"], output


def test_an_input_that_is_changed_in_place_fails_its_application_alone(drained):
    long = "".join(f"{letter * 30_000}\n" for letter in "abcde")
    changed, sound = submit(drained, "hello\n"), submit(drained, long)
    drained.ok("down")
    damage(drained, "hello\n")
    folder = drained.home / "manager"
    shutil.copytree(folder.rename(drained.folder / "original"), folder, copy_function=shutil.copy)
    drained.up().ok("admin", "resume", "node-1")
    assert outcome(drained, changed) == ("failed", "")
    assert "its input has been damaged" in drained.ok("status", changed)
    state, output = outcome(drained, sound)
    assert state == "succeeded" and sorted(output.split()) == long.split()
    drained.ok("down")
    drained.up()
    # Only the batch whose task never started keeps its input, and no listing shows the damage.
    (kept,) = folder.glob("checksums/*")
    assert (folder / "inputs" / kept.name).read_text() == "Jello\n"
    assert [(task["state"], task["input"]) for task in drained.json("tasks", changed)] == [
        ("stopped", None)]
    assert "if its batch has ended, only the inputs" in drained.call("admin", "inspect").stderr


def test_damage_is_reported_and_stops_no_backup_or_restore(drained):
    submit(drained, "hello\n")
    drained.detach("--file", drained.write("data", "whole"), "--", "cat", "data")
    submit(drained, "sound\n")
    drained.detach("--file", drained.write("empty", ""), "--", "true")
    assert drained.json("admin", "inspect")["damaged"] == 0
    drained.ok("down")
    damage(drained, "hello\n")
    damage(drained, "whole")
    for command, status in [(["inspect"], 1), (["backup", "b"], 0), (["inspect", "b"], 1),
                            (["restore", "b"], 0), (["inspect"], 1)]:
        result = drained.call("admin", *command)
        assert (result.returncode, result.stderr.count("is damaged")) == (status, 2), result
    drained.up().ok("admin", "resume", "node-1")
    for app in (1, 2, 3):
        drained.ok("admin", "release", app)
    assert outcome(drained, 1) == ("failed", "") and outcome(drained, 2)[0] == "failed"
    assert outcome(drained, 3) == ("succeeded", "sound\n")


def test_an_input_that_was_stored_without_checksums_opens(drained):
    submit(drained, "old\n")
    drained.ok("down")
    shutil.rmtree(drained.home / "manager/checksums")
    drained.ok("admin", "backup", "b")
    backup = sqlite3.connect(drained.folder / "b", isolation_level=None)
    backup.execute("DROP TABLE checksums")
    backup.close()
    drained.ok("admin", "inspect", "b")
    drained.ok("admin", "restore", "b")
    drained.up().ok("admin", "resume", "node-1")
    drained.ok("admin", "release", 1)
    assert outcome(drained, 1) == ("succeeded", "old\n")
