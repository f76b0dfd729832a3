"""The quick form, which CI runs: the present code opens the files that each release wrote."""
import pytest

import snapshots
from contents import RUNNING, WAITING, check_whole, check_work_finishes
from installation import STORES
from releases import RELEASES

pytestmark = [pytest.mark.parametrize("release", RELEASES),
              pytest.mark.parametrize("store", STORES)]


def test_a_stopped_cluster_opens_whole_and_runs_only_what_had_no_result(cluster, release, store):
    site, filled = snapshots.unpack(snapshots.path_of(release, store), cluster, store)
    snapshots.start_from_store(site)
    check_whole(site, filled)
    check_work_finishes(site, filled, RUNNING + WAITING)


def test_a_backup_restores_whole_and_holds_its_unfinished_work(cluster, release, store):
    site, filled = snapshots.unpack(snapshots.path_of(release, store), cluster, store)
    snapshots.start_from_backup(site)
    check_whole(site, filled)
    for app in (filled["batch"], filled["dependant"]):
        assert site.manager.json("status", app)["state"] == "held"
        site.manager.ok("admin", "release", app)
    check_work_finishes(site, filled, RUNNING + WAITING)
