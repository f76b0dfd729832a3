"""What `heddle simulate` has no use for in a workload is noted and skipped."""
import gzip
import json

import pytest

JOB = "1 0 -1 60 2 -1 -1 2 -1 -1 1 7 1 1 -1 -1 -1 -1"
SLS_JOB = {"job.start.ms": 0, "job.tasks": [{"container.duration.ms": 60000}]}
NESTED = {"job.tasks": [1, {"job.user": "x"}], "deep": [[{}]]}
TOML = '[[nodes]]\ncores = 4\nmemory = "4G"\n[[jobs]]\nat = "0s"\nduration = "1m"\n'


def notes_on(idle, name, text, clean, *options):
    """The notes, once the rest of the report has proved to be that of the clean file."""
    expected = idle.json("simulate", idle.write("clean" + name.removesuffix(".gz"), clean))
    report = idle.json("simulate", idle.write(name, text), *options)
    assert (report["runs"], expected["notes"]) == (expected["runs"], [])
    return report["notes"]


def swf(**fields):
    words = JOB.split()
    for name, value in fields.items():
        words[int(name[1:]) - 1] = value
    return "; MaxProcs: 4\n" + " ".join(words)


@pytest.mark.parametrize("log, notes", [
    (swf() + " 0.5 gpu", ["1 line had columns past the eighteenth, which were skipped"]),
    (swf(f14="a.out"), ["1 line had no number in field 14, which was skipped"]),
    (swf(f16="2"), ["1 job named a partition other than the first, which had no effect"]),
    (swf(f17="5"), ["1 job named a preceding job, which had no effect"]),
    ("# a note\n" + swf(), ["1 line began with '#', and counted as a comment"]),
    (swf(f9="4294967295", f12="u7"), []),
])
def test_in_an_swf_log(idle, log, notes):
    assert notes_on(idle, "t.swf", log, swf()) == notes


def test_in_an_sls_trace(idle):
    task = {"tags": ["a"], "container.end.ms": -1, **SLS_JOB["job.tasks"][0], "more": NESTED}
    trace = [{"about": NESTED}, {"job.start.ms": 0, "job.tasks": []},
             {"before": [{}], **SLS_JOB, "job.tasks": [task], "after": NESTED, "job.end.ms": -1}]
    nodes = '{"num.nodes": 1}\n'
    text = nodes + json.dumps(trace).replace('"before"', '"job.start.ms": 9, "before"')
    assert sorted(notes_on(idle, "t.json.gz", gzip.compress(b"/**/" + text.encode()),
                           nodes + json.dumps(SLS_JOB))) == [
        "1 job left out: the list of tasks is empty",
        *(f"1 use of '{key}' had no effect"
          for key in ["about", "after", "before", "job.start.ms", "more", "tags"])]


def test_in_an_sls_topology(idle):
    nodes = idle.write("n.json", '{"v": 2} {"pdus": [1], "rack": "r", "nodes": [{"disks": [{}]}]}')
    trace = '{"num.nodes": 1}' + json.dumps(SLS_JOB)
    assert notes_on(idle, "t.json", trace, trace, "--nodes", nodes) == [
        f"1 use of '{key}' had no effect" for key in ["disks", "pdus", "v"]]


def test_in_a_toml_workload(idle):
    nodes = idle.write("n.toml", TOML.replace("[[jobs]]", 'vendor = "x"\n[[jobs]]\ntasks = 0'))
    assert notes_on(idle, "t.toml", f'title = "x"\n{TOML}id = 7', TOML, "--nodes", nodes) == [
        f"1 use of '{key}' had no effect" for key in ["id", "title", "vendor"]]


def test_an_sls_job_without_tasks_is_left_out(idle):
    clean = '{"num.nodes": 1}' + json.dumps(SLS_JOB)
    assert notes_on(idle, "t.json", clean + '{"job.start.ms": 0}', clean) == [
        '1 job left out: there is no "job.tasks"']


def test_plainly_unrelated_keys_are_no_slips(idle):
    keys = ["comment", "cost", "date", "description", "name", "note", "project", "tags"]
    extras = "".join(f"{key} = 1\n" for key in keys)
    text = extras + TOML.replace("[[jobs]]", extras + "[[jobs]]") + extras
    assert notes_on(idle, "t.toml", text, TOML) == [
        f"3 uses of '{key}' had no effect" for key in keys]


def test_a_key_that_could_be_meant_as_a_known_one_is_refused(idle):
    for key, meant in dict(mem="memory", num_tasks="tasks", numTasks="tasks", prio="priority",
                           dur="duration", cpus="cores", Cores="cores", gnag="gang", gpu="gpus",
                           walltime="time_limit", start="at", q="queue", usr="user").items():
        assert f"jobs.{key}: unknown key; did you mean '{meant}'?" in idle.refused(
            "simulate", idle.write("t.toml", f"{TOML}{key} = 1"))
    assert "jobs.nodes: unknown" in idle.refused("simulate", idle.write("t.toml", TOML + "nodes=2"))


@pytest.mark.parametrize("name, text, complaint", [
    ("t.json", json.dumps({**SLS_JOB, "job.user": ["a"]}), "job.user: give one number or text"),
    ("t.json", '{"jobID": "j", "mapTasks": [{"attempts": []}]}', "rumen2sls.sh"),
    ("t.json", '{"job.start.ms": 0, "job.tasks": [1]}', "t.json:1: an SLS file has"),
    ("t.toml", TOML + "gpus = 1\nresources.gpu = 2", "t.toml:8: jobs.resources.gpu: this is also"),
])
def test_what_it_needs_is_not_skipped(idle, name, text, complaint):
    assert complaint in idle.refused("simulate", idle.write(name, text))
