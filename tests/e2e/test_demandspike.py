"""What demandspike sends, measures and reports. None of this needs a cluster."""
import collections
import csv
import json
import os
import pty
import re
import signal
import threading

import pytest

from harness import finish, kill9
from spike_rig import OK, Nginx, Run, Server, free_port, local, processes

FEW = ("--rate", 100, "--requests", 10)


def test_stages_reach_nginx_exactly_on_connections_that_stay_open(idle):
    nginx = Nginx(idle)
    run = local(idle, nginx.url, "--stages", "1s:50,1s:500,1s:100..0", "--connections", 2).passes()
    assert [second["planned"] for second in run.report["seconds"][:3]] == [50, 500, 50]
    assert run.requests["sent"] == len(nginx.stop()) == 600
    assert run.report["connections"]["opened"] <= 2


def test_a_scenario_file_says_what_to_send_and_its_secrets_stay_out_of_reports(idle):
    with Server() as server:
        (idle.folder / "plan").mkdir()
        blob = idle.write("plan/blob", bytes(range(256)) * 4096).read_bytes()
        text = f"""
            requests = 40
            concurrency = 4
            workers = 2
            local = true
            name = "<script>alert(1)</script>"
            html = "page.html"
            threshold = ["errors<1%", "max<1m"]
            header = {{ Authorization = "Bearer hunter2", X-Kind = "usual" }}

            [[target]]
            url = "{server.url}item/{{{{counter}}}}?key=hunter2"
            weight = 2
            body = "hunter2 {{{{counter}}}} {{{{random:9}}}}"
            [[target]]
            url = "PUT {server.url}blob"
            body_file = "blob"
            header = ["X-Kind: blob"]
            [[target]]
            url = "{server.url}sized"
            body-size = [0, "10K"]
            """
        run = Run(idle, idle.write("plan/s.toml", "\ufeff" + text.replace("\n", "\r\n")),
                  "--requests", 80, "--header", "x-kind: flag", "--threshold", "p50<1m").passes()
    sent = collections.defaultdict(list)
    for request in server.requests:
        assert request.headers["Authorization"] == "Bearer hunter2"
        kind = request.headers.get("X-Kind", "") + request.headers.get("x-kind", "")
        sent[request.method, request.path[:5], kind].append(request.body)
    items = [body.split() for body in sent["POST", "/item", "flag"]]
    assert sorted(len({item[part] for item in items}) for part in (1, 2)) == [40, 40]
    assert sent["PUT", "/blob", "blob"] == [blob] * 20
    assert sorted(map(len, sent["POST", "/size", "flag"])) == [0] * 10 + [10240] * 10
    assert [target["ok"] for target in run.report["targets"]] == [40, 20, 20]
    assert len(run.report["thresholds"]) == 3
    assert run.report["bytes"]["received"] == 80 * len(OK)
    page = (idle.folder / "plan/page.html").read_text()
    assert "hunter2" not in page + run.out + run.err + run.file.read_text()
    assert page.count("<svg") == 4 and not re.search("<script|src=|href=|url\\(", page)


def test_https_is_verified_unless_told_otherwise(idle):
    nginx = Nginx(idle, tls=True, keepalive=3)
    by_address = nginx.url.replace("localhost", "127.0.0.1")
    assert "give its CA with --cacert" in local(idle, nginx.url, *FEW).end().err
    assert "mismatch" in local(idle, by_address, *FEW, "--cacert", nginx.certificate).end().err
    assert local(idle, nginx.url, *FEW, "--allow-unreachable").end().report["errors"] == {"tls": 10}
    local(idle, nginx.url, *FEW, "--cacert", nginx.certificate, "--body-size", "2M").passes()
    assert "not verified" in local(idle, by_address, *FEW, "--insecure").passes().out
    assert len(nginx.stop()) == 20
    assert "try http://" in local(idle, Nginx(idle).url.replace("http", "https"), *FEW).end().err


def endless(start, piece):
    def answer(peer, request):
        peer.sendall(start)
        while True:
            peer.sendall(piece)
    return answer


def once(reply):
    return lambda peer, request: peer.sendall(reply) or True


CHUNKED = b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n"
REPLIES = {
    "chunked": (lambda peer, request: peer.sendall(CHUNKED + b"2\r\nok\r\n0\r\n\r\n"), None),
    "until the end": (once(b"HTTP/1.0 200 OK\r\n\r\nok"), None),
    "unannounced close": (once(OK), None),
    "refusal": (once(b"HTTP/1.1 503 Busy\r\nContent-Length: 0\r\n\r\n"), "5xx"),
    "nothing": (once(b""), "closed"),
    "half": (once(OK[:-1]), "truncated"),
    "noise": (once(b"\x1b[2J\xff\r\n\r\n"), "garbled"),
    "endless body": (endless(CHUNKED, b"1000\r\n" + b"x" * 4096 + b"\r\n"), "oversized"),
    "endless headers": (endless(b"HTTP/1.1 200 OK\r\n", b"A: b\r\n" * 999), "oversized"),
}


@pytest.mark.parametrize("kind", REPLIES)
def test_every_reply_is_counted_as_what_it_is(idle, kind):
    answer, error = REPLIES[kind]
    with Server(answer) as server:
        run = local(idle, server.url, "--requests", 10, "--concurrency", 2,
                    "--max-reply", "1M").end()
    assert run.report["errors"] == ({error: 10} if error else {})
    assert len(server.requests) == 10 and run.status == bool(error) and "\x1b" not in run.out


def test_only_a_repeatable_request_is_sent_again_when_a_kept_connection_closes(idle):
    served = set()

    def answer(peer, request):
        return peer in served or served.add(peer) or peer.sendall(OK)
    with Server(answer) as server:
        loop = ("--concurrency", 1, "--requests", 6)
        assert local(idle, server.url, *loop).passes().report["connections"]["resent"] == 5
        assert local(idle, server.url, *loop, "--body", "x").end().report["errors"] == {"closed": 3}
        fresh = local(idle, server.url, *loop, "--no-keep-alive").passes()
        assert fresh.report["connections"] == {"opened": 6, "resent": 0}


def test_a_silent_server_times_out_and_its_wait_is_in_the_latency(idle):
    with Server(lambda peer, request: None) as server:
        run = local(idle, server.url, "--concurrency", 2, "--requests", 2, "--timeout", "1s").end()
    assert run.report["errors"] == {"timeout": 2} and run.report["latency_ms"]["min"] >= 1000


def test_a_stall_shows_in_every_request_that_was_due_during_it(idle):
    thawed = threading.Event()

    def answer(peer, request):
        if request.path == "/100":
            thawed.wait(1)
        peer.sendall(OK)
    with Server(answer) as server:
        run = local(idle, server.url + "{{counter}}", "--rate", 100, "--duration", "3s",
                    "--connections", 1, "--threshold", "p90<650ms", lag="100ms").end()
    assert run.report["latency_ms"]["p99"] >= 950 and run.report["latency_ms"]["p90"] >= 690
    assert "'p90<650ms' does not hold" in run.out and "raise --connections" in run.out


def test_a_generator_that_falls_behind_says_so_and_does_not_pass(idle):
    run = local(idle, Nginx(idle, log=False).url, "--rate", "10000k", "--duration", "300ms",
                "--timeout", "300ms", "--connections", 8, "--threshold", "dropped<=100%",
                "--threshold", "errors<=100%", lag="100ms").end()
    assert run.requests["planned"] == 3_000_000 and not run.report["generator"]["kept_up"]
    assert run.status == 1 and "could not keep up" in run.out


def test_a_broken_threshold_can_stop_the_run(idle):
    with Server(once(b"HTTP/1.0 500 No\r\n\r\n")) as server:
        run = local(idle, server.url, "--rate", 20, "--duration", "1h",
                    "--stop-unless", "errors<50% every 1s").end()
        assert run.report["stopped"] == "'errors<50% every 1s' was broken"
        assert run.requests["planned"] == 72_000 and run.requests["sent"] < 1200
        local(idle, server.url, *FEW, "--threshold", "errors<=100%").passes()


def test_a_window_excuses_no_failure_outside_it(idle):
    with Server(once(b"HTTP/1.0 500 No\r\n\r\n")) as server:
        shape = [idle.write("s.toml", "rate = 5\nduration = '1h'"), "--stages", "1s:0,1s:5",
                 "--max-lag", "1m"]
        run = local(idle, server.url, *shape, "--threshold", "errors<=100% in 0s..1s").end()
        assert run.report["problems"] == [
            "'errors<=100% in 0s..1s' does not hold: nothing to measure",
            "from 1s on, outside the thresholds' windows, 100% of requests failed; widen one"]
        local(idle, server.url, *shape, "--threshold", "errors<=100% in 1s..").passes()


def test_an_unreachable_target_fails_at_once_with_the_cause(idle):
    run = local(idle, f"http://127.0.0.1:{free_port()}/", "--rate", 9, "--duration", "1h").end()
    assert (run.status, run.out, run.err.count("\n")) == (1, "", 1)
    assert "Connection refused" in run.err


def test_ctrl_c_reports_and_a_killed_local_worker_is_replaced(idle):
    with Server() as server:
        run = local(idle, server.url, "--rate", 50, "--duration", "1h")
        server.await_more(1)
        kill9(*processes(idle, "worker"))
        assert "replacing it" in run.process.stderr.readline()
        server.await_more(10)
        run.process.send_signal(signal.SIGINT)
        assert run.end().status == 130
    assert [worker["state"] for worker in run.report["workers"]] == ["failed", "stopped"]


def test_a_terminal_gets_a_live_view_and_a_pipe_gets_only_data(idle):
    screen, terminal = pty.openpty()
    with Server() as server:
        result = finish(idle.spawn(
            "demandspike", "run", "--local", "--target", server.url, "--rate", 20, "--duration",
            "3s", "--max-lag", "1m", "--json", "-", "--csv", "rows.csv", stderr=terminal))
    shown = os.read(screen, 65536).decode()
    os.close(screen), os.close(terminal)
    assert re.search(r"progress .*% after .*\n.*of 20/s planned.*\n.*p99 .*\n.* 0 failed", shown)
    rows = list(csv.DictReader((idle.folder / "rows.csv").open()))
    assert [row["ok"] for row in rows[:3]] == ["20"] * 3
    assert float(rows[0]["latency_p99_ms"]) == (
        json.loads(result.stdout)["seconds"][0]["latency_ms"]["p99"])


@pytest.mark.parametrize("options, cause", [
    ("--target example.com --rate 1", "must begin with http://"),
    ("--target http://127.0.0.1:99999/ --rate 1", "port '99999'"),
    ("--rate 0", "sends nothing"), ("--rate nan", "not a rate"), ("--rate 1e9", "not a rate"),
    ("", "say how much load"), ("--rate 1 --duration 10", "with a unit"),
    ("--rate 1 --duration 2d", "too long"), ("--stages 1s:1,,", "not a stage"),
    ("--stages 1s:1 --rate 1", "--stages does not go with --rate"),
    ("--rate 1 --spike 9s:5 --every 2s", "does not fit"),
    ("--rate 1 --threshold p99<200", "with a unit"), ("--rate 1 --header hunter2", "a colon"),
    ("--rate 1 --body-file missing", "No such file"), ("--rate 1 --body {{id}}", "placeholder"),
    ("--rate 1 --cacert typo.toml", "no certificate"), ("--rate 1 --html no/a", "cannot write"),
    ("typo.toml", "typo.toml:2: durration: unknown key; did you mean 'duration'?")])
def test_bad_input_is_refused_in_one_line_before_anything_is_submitted(idle, options, cause):
    idle.write("typo.toml", "rate = 1\ndurration = '1s'")
    target = [] if "--target" in options else ["--target", "http://127.0.0.1:1/"]
    result = finish(idle.spawn("demandspike", "run", *target, *options.split()))
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (2, "", 1)
    assert cause in result.stderr and "hunter2" not in result.stderr
