"""What `heddle` loads, and how it finds the rest."""
import os
import re
import shutil
import tarfile

from harness import BUILD, finish, read_proc

C_LIBRARY = {"ld-linux-x86-64", "libc", "libm"}


def libraries_of(pid):
    """But for those that the C library loads to look up accounts."""
    names = set(re.findall(r"/([^/\s]+)\.so[.\d]*$", read_proc(pid, "maps").decode(), re.MULTILINE))
    return {name for name in names if not name.startswith(("libnss_", "libcap"))}


def test_a_command_and_a_keeper_load_only_the_c_library(cluster):
    begun, gate = cluster.fifo("begun"), cluster.fifo("gate")
    run = cluster.start("run", "--", "sh", "-c", f"echo >{begun}; read _ <{gate}")
    begun.read()
    assert libraries_of(run.pid) == C_LIBRARY
    assert libraries_of(cluster.keeper("node-1")) == C_LIBRARY
    assert libraries_of(cluster.pid("node-1")) == C_LIBRARY | {"libssl", "libcrypto"}
    assert read_proc(cluster.pid("manager"), "comm") == b"heddle\n"
    gate.release()
    assert finish(run).returncode == 0


def test_a_damaged_library_fails_only_what_needs_it(cluster):
    with tarfile.open(cluster.folder / "data.tar", "w") as archive:
        archive.add(cluster.write("libarchive.so.13", "damaged"))
    damaged = {"LD_LIBRARY_PATH": str(cluster.folder)}
    cluster.ok("info", env=damaged)
    assert "cannot load libarchive.so.13" in cluster.refused(
        "run", "--archive", "data.tar", "--", "true", env=damaged)


def test_the_managers_program_is_found_beside_the_real_heddle(idle):
    for name, place in (("copied", shutil.copy), ("linked", os.symlink)):
        (idle.folder / name).mkdir()
        place(BUILD / "heddle", idle.folder / name / "heddle")
    copied, linked = ({"PATH": str(idle.folder / name)} for name in ("copied", "linked"))
    for command in (["manager"], ["up"], ["admin", "backup", "file"]):
        assert re.search("copied/heddle-manager: .*keep it beside heddle",
                         idle.refused(*command, env=copied))
    idle.ok("up", env=linked)
    idle.ok("admin", "backup", "file", env=linked)
    idle.ok("run", "--", "/bin/true", env=copied)


def test_a_command_that_is_declared_alone_is_the_same(idle):
    commands = idle.ok("--complete", "").split()
    assert len(commands) > 30
    for command in commands:
        assert idle.ok(command, "--help") == idle.ok("help", command)
