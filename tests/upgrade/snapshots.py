"""What a release left on disk, packed so that it can be opened without building that release.

A snapshot's keys and tokens are those of a cluster that existed only to make it. It is opened
with the programs' clocks set to the hour after it was made, so that nothing in it ever expires.
"""
import glob
import json
import tarfile
import time
from pathlib import Path

from contents import QUEUES, fill
from harness import ROOT, finish
from installation import PRESENT, STORES, Installation, temporary_cluster
from releases import RELEASES, released_program

# No pid file or record of a process is kept: it would name a stranger where the snapshot is opened.
KEPT = ["backup", "filled.json", "etcd.db", "shared", "head/manager", "head/cluster-mark",
        "laptop/login", "*/joined", "*/nodes/*/credential", "*/nodes/*/logs"]

# A new snapshot is already old, so that whatever still depends on the real date fails at once.
BACKDATED_SECONDS = 15 * 365 * 24 * 3600


def path_of(release, store):
    return Path(__file__).with_name("snapshots") / f"{release}-{store}.tar.xz"


def set_clock(cluster, now):
    """For the cluster's programs alone. The machine's clock is left as it is."""
    [library] = glob.glob("/usr/lib/*/faketime/libfaketimeMT.so.1")
    offset = f"{now - time.time():+.0f}"
    cluster.env.update(LD_PRELOAD=library, FAKETIME=offset, FAKETIME_DONT_FAKE_MONOTONIC="1",
                       NO_FAKE_STAT="1")
    (cluster.folder / "clock").mkdir()
    cluster.write("clock/ld.so.preload", library)
    cluster.write("clock/faketimerc", offset)


def make(program, store, path):
    with temporary_cluster() as cluster:
        made = time.time() - BACKDATED_SECONDS
        set_clock(cluster, made)
        site = Installation(cluster, store)
        site.install(program)
        filled = fill(site)
        site.stop_daemons()
        for node in (site.worker, site.spare):
            node.ok("down")
        if site.etcd:
            saved = site.etcd.control("snapshot", "save", "etcd.db")
            assert saved.returncode == 0, saved.stderr
        cluster.write("filled.json", json.dumps({**filled, "time": made}))
        with tarfile.open(path, "w:xz") as archive:
            for pattern in KEPT:
                for kept in sorted(site.folder.glob(pattern)):
                    archive.add(kept, kept.relative_to(site.folder))
        assert_names_none(path, site.folder, ROOT)


def assert_names_none(path, *folders):
    with tarfile.open(path) as archive:
        for member in filter(tarfile.TarInfo.isfile, archive):
            content = archive.extractfile(member).read()
            for folder in folders:
                assert bytes(folder) not in content, f"{member.name} names {folder}"


def unpack(path, cluster, store):
    """Returns the installation, with the present programs and nothing started, and its contents."""
    with tarfile.open(path) as archive:
        archive.extractall(cluster.folder)
    filled = json.loads((cluster.folder / "filled.json").read_text())
    site = Installation(cluster, store, filled["address"])
    site.install(PRESENT)
    set_clock(cluster, filled["time"] + 3600)
    return site, filled


def start_from_store(site):
    if site.store == "etcd":
        restored = finish(site.cluster.spawn("etcdctl", "snapshot", "restore", "etcd.db",
                                             "--data-dir", "etcd/data"))
        assert restored.returncode == 0, restored.stderr
    site.configure()
    start(site)


def start_from_backup(site):
    """Only the backup is left of the manager's machine and its store."""
    for lost in (site.manager.home, site.folder / "shared"):
        if lost.exists():
            lost.rename(lost.with_suffix(".lost"))
    site.manager.ok("admin", "restore", "backup", "--config", site.configure(queues=QUEUES))
    start(site)


def start(site):
    site.start_manager()
    site.start_node(site.worker)
    site.start_node(site.spare)


if __name__ == "__main__":
    for name in RELEASES:
        for kind in STORES:
            make(released_program(name), kind, path_of(name, kind))
