"""When demandspike keeps a connection and when it ends one (RFC 9112, 9), and its slowest rates."""
import queue
import socket
import ssl
import urllib.parse

import pytest

from harness import PATIENCE
from spike_rig import OK, Nginx, Server, local

EMPTY = b"Content-Length: 0\r\n\r\n"


def requests_by_connection(idle, reply, *options):
    """The server never closes, so that only the client's own choice is seen."""
    seen = {}

    def answer(peer, request):
        seen.setdefault(peer, []).append(request)
        peer.sendall(reply)
    with Server(answer) as server:
        local(idle, server.url, "--body", "x", "--requests", 4, "--concurrency", 1,
              *(option.replace("URL", server.url) for option in options)).passes()
    return list(seen.values())


@pytest.mark.parametrize("options", [
    ["--header", "Connection: close"],
    ["--header", "connection: TE, Close"],
    ["--header", "Connection: keep-alive", "--header", "Connection: close"],
    ["--header", "Connection: TE", "--no-keep-alive"],
])
def test_no_request_follows_one_that_says_close(idle, options):
    assert [len(requests) for requests in requests_by_connection(idle, OK, *options)] == [1] * 4


def test_a_client_that_will_close_says_so(idle):
    lines = []

    class Listener(Server):
        def finish_request(self, peer, address):
            with peer.makefile("rb") as stream:
                while (line := stream.readline()).strip():
                    lines.append(line)
            if line:
                peer.sendall(OK)
    with Listener() as server:
        local(idle, server.url, "--requests", 1, "--no-keep-alive",
              "--header", "Connection: TE").passes()
    assert b"Connection: close\r\n" in lines and b"Connection: TE\r\n" in lines


@pytest.mark.parametrize("reply, connections", [
    (OK, 1),
    (b"HTTP/1.0 200 OK\r\nConnection: keep-alive\r\n" + EMPTY, 1),
    (b"HTTP/1.0 200 OK\r\nConnection: keep-alive, close\r\n" + EMPTY, 4),
    (b"HTTP/1.0 200 OK\r\nProxy-Connection: keep-alive\r\n" + EMPTY, 4),
    (b"HTTP/1.0 200 OK\r\nConnection: keep-alive\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n",
     4),
    (b"HTTP/1.1 200 OK\r\nConnection: close\t\r\n" + EMPTY, 4),
    (b"HTTP/1.1 100 Continue\r\nConnection: close\r\n\r\n" + OK, 4),
])
def test_a_reply_says_whether_its_connection_persists(idle, reply, connections):
    assert len(requests_by_connection(idle, reply, "--header", "Connection: closer")) == connections


def test_tls_ends_with_a_closure_alert(idle):
    folder = Nginx(idle, tls=True).folder
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.options &= ~ssl.OP_IGNORE_UNEXPECTED_EOF
    context.load_cert_chain(folder / "cert.pem", folder / "key.pem")
    context.num_tickets = 0
    ends = queue.Queue()

    class Listener(Server):
        def finish_request(self, peer, address):
            with context.wrap_socket(peer, server_side=True, suppress_ragged_eofs=False) as tls:
                try:
                    while tls.recv(4096):
                        tls.sendall(OK)
                    ends.put("alert")
                except OSError as error:
                    ends.put(error)
    with Listener() as server:
        local(idle, server.url.replace("http", "https"), "--insecure", "--requests", 1).passes()
        # One connection showed that the server is there, and one carried the request.
        assert [ends.get(timeout=PATIENCE) for _ in range(2)] == ["alert"] * 2


def test_the_sink_closes_when_asked_to(idle):
    sink = idle.spawn("demandspike", "sink")
    url = sink.stdout.readline().strip()
    with socket.create_connection(("127.0.0.1", urllib.parse.urlsplit(url).port), 10) as peer:
        peer.sendall(b"GET / HTTP/1.1\r\nHost: a\r\nConnection: close\r\n\r\n" * 2)
        assert peer.makefile("rb").read() == b"HTTP/1.1 200 OK\r\nConnection: close\r\n" + EMPTY
    local(idle, url, "--body", "x", "--header", "Connection: close", "--requests", 50).passes()
    sink.terminate()
    assert sink.communicate(timeout=PATIENCE) == ("received 51\n", "")


@pytest.mark.parametrize("shape", [["--rate", "1/h", "--duration", "1ms"],
                                   ["--rate", "1/h", "--requests", "1"],
                                   ["--stages", "100ms:0..0.0001"]])
def test_the_slowest_rate_sends_a_request(idle, shape):
    with Server() as server:
        assert local(idle, server.url, *shape).passes().requests["ok"] == len(server.requests) == 1
