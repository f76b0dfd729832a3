import socket
import struct

import pytest

from wire import frame, locally, over_tcp, over_tls, replies

HELLO = "(hello = (version = 1))"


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
