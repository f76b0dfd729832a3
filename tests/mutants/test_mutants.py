"""The tool's own parts. A fault in them would make the rates mean nothing."""
import subprocess

import pytest

from build import Build, copy_sources
from changes import find_changes, shuffled
from mutants import known_equivalents, report
from suites import Suite

CODE = """#include <map>
void count(std::map<int, int>& seen) {
  const Size size = sizeOf("a == b;");  // Or a < b && true.
  if (auto* row = find()) {
    row->add(1'000,
             ';');
  }
  if (int left = size; left < 2) {
    return;
  }
  total = 0;
  total = 0;
}
"""
CHANGES = find_changes("a.cpp", CODE)


def test_only_code_is_changed_and_no_line_moves():
    assert [(change.name, change.after) for change in CHANGES] == [
        ("a.cpp:5:5:drop", "{}"),
        ("a.cpp:8:24:negate", "if (int left = size; !(left < 2)) {"),
        ("a.cpp:8:29:flip", "if (int left = size; left >= 2) {"),
        ("a.cpp:8:29:boundary", "if (int left = size; left <= 2) {"),
        ("a.cpp:9:5:drop", "{}"), ("a.cpp:11:3:drop", "{}"), ("a.cpp:12:3:drop", "{}")]
    assert {change.mutated.count("\n") for change in CHANGES} == {CODE.count("\n")}


def test_a_seed_draws_each_line_once_and_always_in_the_same_order():
    assert sorted(change.line for change in shuffled(CHANGES, 1)) == [5, 8, 9, 11, 12]
    assert shuffled(CHANGES, 1) == shuffled(CHANGES, 1) != shuffled(CHANGES, 2)


def test_an_equivalent_mutant_needs_a_reason_and_one_line_that_it_fits():
    entry = '[[mutant]]\nfile = "a.cpp"\nbefore = "total = 0;"\nafter = "{}"\n'
    assert known_equivalents(CHANGES, entry + 'reason = "Twice."\noccurrence = 2') == {CHANGES[-1]}
    for rest, complaint in [("", "no reason"), ('reason = "Twice."', "fits 2 lines"),
                            ('reason = "Twice."\noccurrence = 3', "no longer")]:
        with pytest.raises(SystemExit, match=complaint):
            known_equivalents(CHANGES, entry + rest)


@pytest.mark.parametrize("catchers, met", [
    (["explorer", "explorer", "unit"], True), (["explorer", "unit", "unit"], False),
    (["explorer", "explorer", None], False)])
def test_both_targets_must_be_met(catchers, met):
    assert report(dict(zip(CHANGES, catchers))) == met


@pytest.mark.parametrize("script, failure", [
    ("echo 9 passed", None), ("exit 3", "it ended with status 3"),
    ("echo 'seed 4: wrong'; exec sleep 600", "seed 4: wrong"),
    ("while :; do :; done", "it ran out of time")])
def test_a_suite_stops_at_its_first_failure_or_its_limit(tmp_path, script, failure):
    assert Suite("shell", "/bin/sh", ["-c", script], 1).first_failure(tmp_path) == failure


def test_a_change_is_made_in_the_copy_and_undone_whatever_happens(tmp_path):
    checkout, copy = tmp_path / "checkout", tmp_path / "copy"
    subprocess.run(["git", "init", "-q", checkout], check=True)
    for name in ("a.cpp", "gone.cpp"):
        (checkout / name).write_text(CODE)
    copy_sources(checkout, copy)
    (checkout / "gone.cpp").unlink()
    copy_sources(checkout, copy)
    with pytest.raises(KeyboardInterrupt), Build(copy, tmp_path, []).changed(CHANGES[0]):
        assert (copy / "a.cpp").read_text() == CHANGES[0].mutated
        assert (checkout / "a.cpp").read_text() == CODE
        raise KeyboardInterrupt
    assert [(path.name, path.read_text()) for path in copy.iterdir()] == [("a.cpp", CODE)]
