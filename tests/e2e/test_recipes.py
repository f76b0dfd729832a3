"""The recipes of docs/recipes.md work, with the commands that the page gives."""
import pathlib
import re

import pytest

from harness import ROOT, finish

SECTIONS = (ROOT / "docs/recipes.md").read_text().split("\n## ")[1:]
RECIPES = {section.partition("\n")[0]: re.findall(r"^```sh\n(.*?)^```", section, re.M | re.S)
           for section in SECTIONS}
END_OF_BLOCK = "-- the end of a block --\n"


def follow(cluster, title):
    """Runs a recipe in one shell, in which no command may fail. Returns each block's stdout."""
    folder = cluster.folder / "recipe"
    folder.mkdir()
    script = "".join(f"{block}printf %s '{END_OF_BLOCK}'\n" for block in RECIPES[title])
    result = finish(cluster.spawn("bash", "-e", "-c", script, cwd=folder))
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout.split(END_OF_BLOCK)[:-1]


@pytest.mark.parametrize("title", RECIPES)
def test_a_recipe_has_a_test_and_needs_neither_sed_nor_jq(title):
    assert f'"{title}")' in pathlib.Path(__file__).read_text()
    assert RECIPES[title] and not re.search(r"\b(sed|jq)\b", "".join(RECIPES[title]))


def test_a_pipeline_with_three_bad_files_is_diagnosed_mended_and_completed(idle):
    cluster = idle.up(cores=4)
    _, first_try, diagnosis, _, total = follow(cluster, "Mend a pipeline")
    assert first_try == "the pipeline failed\n"
    assert "sh -c 'gunzip < raw/{}.gz > text/{}'" in diagnosis
    assert re.findall(r"^(\d+) +failed +1 ", diagnosis, re.M) == ["17", "1024", "1999"]
    assert diagnosis.endswith("unexpected end of file\n")

    sources = (cluster.folder / "recipe/sources.txt").read_text().splitlines()
    assert len(sources) == 2000
    assert int(total) == sum(pathlib.Path(path).read_bytes().count(b"\n") for path in sources)
    assert [(app["name"], app["state"], app["tasks"]["succeeded"], app["rerun_of"])
            for app in cluster.json("apps")] == [
        ("gunzip", "failed", 1997, None), ("wc", "failed", 0, None), ("perl", "failed", 0, None),
        ("gunzip", "succeeded", 3, 1), ("wc", "succeeded", 2000, 2), ("perl", "succeeded", 1, 3)]


def test_a_sweep_runs_four_at_a_time_with_one_task_cancelled_and_its_limit_extended(idle):
    cluster = idle.up(cores=4, memory="4G")
    _, started, _, ended = follow(cluster, "Steer a sweep from a spreadsheet")
    assert re.findall(r"^\d+ +(\w+) ", started, re.M) == ["running"] * 4 + ["pending"] * 4
    assert "--max-running" in started
    assert re.findall(r"^(\d+) +(?:stopped|failed) ", ended, re.M) == ["2"]
    assert re.findall(r"^trained (.*)", ended, re.M) == [
        "huge at 0,1", "huge at 0,01", "large at 0,1", "large at 0,01", "medium at 0,1",
        "medium at 0,01", "small at 0,1"]

    runs = cluster.json("status", 1, "--containers")["containers"]
    assert {run["time_limit_ms"] for run in runs if run["task"] > 5} == {3 * 3600_000}
    for run in runs:
        at = run["started_ms"]
        assert sum(other["started_ms"] <= at < other["finished_ms"] for other in runs) <= 4
