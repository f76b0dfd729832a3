import socket
import ssl
import struct
import subprocess

import pytest

from harness import PATIENCE, ROOT, finish

HELLO = "(hello = (version = 1))"


def convert(formats, data):
    return subprocess.check_output(
        ["capnp", "convert", formats, "--short", ROOT / "schema/message.capnp", "Message"],
        input=data)


def frame(text):
    return convert("text:binary", text.encode())


def replies(connection, data):
    """All that the manager says before it hangs up."""
    with connection:
        connection.settimeout(PATIENCE)
        connection.sendall(data)
        return convert("binary:text", b"".join(iter(lambda: connection.recv(65536), b""))).decode()


def over_tcp(cluster):
    host, port = cluster.json("info")["address"].split(":")
    assert host == "127.0.0.1"
    return socket.create_connection((host, int(port)))


def over_tls(cluster):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname = False
    context.verify_mode = ssl.CERT_NONE
    return context.wrap_socket(over_tcp(cluster))


def locally(cluster):
    connection = socket.socket(socket.AF_UNIX)
    connection.connect(str(cluster.home / "run/manager.sock"))
    return connection


def test_the_port_answers_nobody_without_tls_and_a_token(cluster):
    with over_tcp(cluster) as plain:
        plain.sendall(frame(HELLO) + frame("(getInfo = void)"))
        assert b"127.0.0.1" not in plain.recv(65536, socket.MSG_WAITALL)
    forged = '(hello = (version = 1, token = (identity = (role = user, name = "root"))))'
    for opening, cause in [(HELLO, "token is missing"), (forged, "is not this cluster"),
                           ("(getInfo = void)", "must begin with hello"),
                           ("(hello = (version = 99))", "speaks protocol 99")]:
        answer = replies(over_tls(cluster), frame(opening) + frame("(getInfo = void)"))
        assert cause in answer and "info" not in answer


@pytest.mark.parametrize("bad, cause", [
    (struct.pack("<II", 0, 2**31), "oversized frame"),
    (b"GET / HTTP/1.1\r\n\r\n", "malformed frame"),
    (struct.pack("<II", 0, 2) + b"\xfc" * 16, "malformed message"),
    ("(opened = (admin = true))", "may not send that kind"),
])
def test_a_bad_frame_is_refused_and_work_goes_on(cluster, bad, cause):
    bad = frame(bad) if isinstance(bad, str) else bad
    assert cause in replies(locally(cluster), bad)
    assert cause in replies(locally(cluster), frame(HELLO) + bad)
    cluster.ok("run", "--", "true")
    assert cluster.json("info")["epoch"] == 1


def test_work_runs_as_its_submitter_and_others_cannot_touch_it(shared):
    cluster = shared.up()
    who = cluster.ok("run", "--", "sh", "-c", "id -un >/dev/stdout; id -G", user=1)
    assert who == "daemon\n1\n"
    app = cluster.detach("--", "sleep", 600, user=1)
    for command in (["kill", app], ["logs", 1], ["status", app, "--containers"]):
        assert "belongs to daemon" in cluster.refused(*command, user=2)
    for secret in ("manager/store.db", "nodes/node-1/credential"):
        assert "denied" in finish(cluster.spawn("cat", cluster.home / secret, user=1)).stderr
    cluster.ok("kill", app)
