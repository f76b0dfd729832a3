"""A command means what it means in the caller's shell."""
import os
import sys

import pytest


def environment(cluster, *options, **settings):
    output = cluster.ok("run", *options, "--", "env", "-0", **settings)
    return dict(entry.split("=", 1) for entry in output.split("\0")[:-1])


def test_pwd_names_the_folder_in_which_a_task_starts(cluster):
    (cluster.folder / "real").mkdir()
    link = cluster.folder / "link"
    link.symlink_to("real")
    assert environment(cluster)["PWD"] == str(cluster.folder)
    assert environment(cluster, env={"PWD": "/stale"})["PWD"] == str(cluster.folder)
    assert environment(cluster, cwd=link, env={"PWD": str(link)})["PWD"] == str(link)
    seen = environment(cluster, "--env-all", "--file", cluster.write("f", ""),
                       env={"PWD": str(cluster.folder)})
    assert os.path.samefile(os.path.dirname(seen["PWD"]), os.path.dirname(seen["HEDDLE_WORK_DIR"]))


def test_variables_that_choose_software_travel_and_others_when_asked_for(cluster):
    software = {name: f"/opt/{name}" for name in (
        "PYTHONPATH", "LD_LIBRARY_PATH", "VIRTUAL_ENV", "CONDA_PREFIX", "JAVA_HOME", "R_LIBS")}
    aws = {"AWS_KEY": "k", "AWS_REGION": "two\nlines"}
    others = {"TOKEN": "t", "LC_PASSWORD": "p", "CONDA_TOKEN": "c"}
    nested = {"HEDDLE_TASK_INPUT": "x", "HEDDLE_CREDENTIAL": "y", "CUDA_VISIBLE_DEVICES": "7"}
    here = {**software, **aws, **others, **nested}

    def passed(*options):
        seen = environment(cluster, *options, env=here)
        assert seen["TMPDIR"] != cluster.env["TMPDIR"]
        return {name: seen[name] for name in here if seen.get(name)}

    assert passed() == software
    assert passed("--env", "AWS_*") == {**software, **aws}
    assert passed("--env", "AWS_KEY=new", "--env", "AWS_*") == {**software, **aws, "AWS_KEY": "new"}
    assert passed("--env", "TOKEN=*", "--env-all") == {**software, **aws, **others, "TOKEN": "*"}
    assert "matches 'GCP_*'" in cluster.refused("run", "--env", "GCP_*", "--", "true")


def test_each_task_has_its_line_in_a_variable(cluster):
    lines = "a; touch ran\n$(touch ran) 'x'\n" + "x" * (128 * 1024 - 19) + "\n"
    script = 'printf "%s\\n" "$HEDDLE_TASK_INPUT"'
    assert cluster.ok("run", "--each-line", cluster.write("f", lines), "--",
                      "sh", "-c", script) == lines
    assert not (cluster.folder / "ran").exists()
    too_long = cluster.write("f", "x" * (128 * 1024 - 18))
    assert "f:1: the line is long" in cluster.refused("run", "--each-line", too_long, "--", "true")


DANGEROUS = [
    ("a; touch ran", ["sh", "-c", "echo {}"]),
    ("*", ["/bin/bash", "-eo", "pipefail", "-c", "echo {}"]),
    ("~", ["env", "A=1", "timeout", "9", "bash", "-lc", "echo {}"]),
    ("$(touch ran)", ["sh", "-c", 'echo "{}"']),
    ("'; touch ran; '", ["sh", "-c", "echo '{}'"]),
    ("a; touch ran", ["sh", "-c", 'echo "$(echo {})"']),
    ("a; touch ran", ["sh", "-c", 'eval "echo {}"']),
    ("a; touch ran", ["sh", "-c", "sh -c 'echo {}'"]),
    ("$(touch ran)", ["sh", "-c", "cat <<END\n'{}'\nEND"]),
    ("a; touch ran", ["sh", "-c", "# don't\necho {}"]),
    ("a; touch ran", ["su", "--command=echo {}"]),
    ("a; touch ran", ["sh", "-c", 'echo "echo {}" | sh']),
    ("a; touch ran", ["sh", "-c", '"$SHELL" -c "echo {}"']),
    ("a; touch ran", ["env", "-S", 'sh -c "echo {}"']),
    ("a; touch ran", ["perl", "-e", 'system("echo {}")']),
    ("a; touch ran", ["awk", "-v", "a=1", 'BEGIN{system("echo {}")}']),
    ("x[$(touch ran)]", ["bash", "-c", "[[ '{}' -eq 1 ]]"]),
    ("open('ran', 'w')", [sys.executable, "-c", "print({})"]),
    ("a touch ran", ["sh", "-c", "x={}"]),
    ("my file", ["sh", "-c", "cat {}"]),
    ("a; touch ran", ["flock", "lock", "-c", "echo {}"]),
    ("'); open('ran', 'w", [sys.executable, "-c", "print('{}')"]),
]

HARMLESS = [
    ("echo a; echo b", ["sh", "-c", "{}"], "a\nb"),
    ("dir/a-b_1.c,=:@%+é", ["sh", "-c", "echo {}"], "dir/a-b_1.c,=:@%+é"),
    ("--rate 2", ["sh", "-c", "printf '<%s>' {}; echo"], "<--rate><2>"),
    ("it's (a;  b)", ["sh", "-c", 'echo "$(echo "{}")"'], "it's (a;  b)"),
    ("x?a=1&b=2", ["sh", "-c", 'echo "${NONE}{}" | cat'], "x?a=1&b=2"),
    ("(a; b)", [sys.executable, "-c", "print('{}')"], "(a; b)"),
    ("$HOME *", ["sh", "-c", "echo '{}'"], "$HOME *"),
    ("a; b", ["sh", "-c", 'echo "$1"', "sh", "{}"], "a; b"),
    ("a; b", ["echo", "-c", "<{}>"], "-c <a; b>"),
]


@pytest.mark.parametrize("line, command", DANGEROUS)
def test_a_line_that_a_script_would_act_on_is_refused(idle, line, command):
    idle.write("my file", "")
    said = idle.refused("run", "--each-line", idle.write("f", f"fine\n\n{line}\n"), "--", *command)
    assert "f:3: " in said and "HEDDLE_TASK_INPUT" in said


def test_a_line_that_stays_text_may_stand_in_a_script(cluster):
    for line, command, output in HARMLESS:
        assert cluster.ok("run", "--each-line", cluster.write("f", line), "--",
                          *command) == output + "\n"


def test_a_url_does_not_become_code_in_a_nodes_fetch_command(idle):
    cluster = idle.up(config='[node.fetch]\ndemo = ["sh", "-c", "echo {}"]')
    assert cluster.ok("run", "--file", "demo://a/f", "--", "cat", "f") == "demo://a/f\n"
    assert "would become code" in cluster.refused("run", "--file", "demo://a&b/f", "--", "true")
