"""A reload reaches connections that are already open."""
import pwd

from web import Web

USER = pwd.getpwnam("daemon")


def test_a_change_of_admins_reaches_open_connections(shared):
    cluster = shared.up()
    web = Web(cluster, user=USER.pw_uid)
    for admins, status in (("[]", 403), (f'["{USER.pw_name}"]', 200), ("[]", 403)):
        cluster.ok("config", "reload", cluster.write("new.toml", f"manager.admins = {admins}"))
        assert web.call("GET", "/api/v1/config").status == status


def test_an_admin_who_reloads_their_own_rights_away_hears_that_it_worked(shared):
    cluster = shared.up()
    cluster.ok("config", "reload", cluster.write("in.toml", f'manager.admins = ["{USER.pw_name}"]'))
    out = cluster.write("out.toml", "manager.admins = []")
    cluster.ok("config", "reload", out, user=USER.pw_uid)
    assert "only an admin" in cluster.refused("config", "reload", out, user=USER.pw_uid)
