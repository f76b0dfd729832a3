"""Servers on loopback for demandspike to load, and ways to run it and read its report."""
import collections
import contextlib
import json
import os
import shutil
import signal
import socket
import socketserver
import subprocess
import threading

from harness import PATIENCE, SERVERS, finish, living, read_proc, until

OK = b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok"
Request = collections.namedtuple("Request", "method path headers body")


class Run:
    """One `demandspike run`. A busy machine may delay it, so it is not judged on lag."""
    count = 0

    def __init__(self, cluster, *options, command="run", lag="1m", **how):
        Run.count += 1
        self.file = cluster.folder / f"report-{Run.count}.json"
        self.process = cluster.spawn("demandspike", command, "--json", self.file, "--max-lag", lag,
                                     *options, **how)

    def end(self):
        result = finish(self.process)
        self.status, self.out, self.err = result.returncode, result.stdout, result.stderr
        assert self.file.exists(), self.err
        self.report = json.loads(self.file.read_text())
        self.requests = requests = self.report["requests"]
        assert requests["planned"] == requests["sent"] + requests["dropped"]
        assert requests["sent"] == requests["ok"] + requests["failed"]
        assert requests["sent"] == sum(second["sent"] for second in self.report["seconds"])
        assert requests["failed"] == sum(self.report["errors"].values())
        assert self.report["passed"] == (self.status == 0)
        return self

    def passes(self):
        assert self.end().status == 0, self.out + self.err
        return self


def local(cluster, url, *options, **how):
    return Run(cluster, "--local", "--target", url, *options, **how)


def processes(cluster, role):
    """The cluster's demandspike masters or workers, wherever they were started from."""
    families = [cluster.keeper(node.name) for node in cluster.home.glob("nodes/*")]
    families += [child.pid for child in cluster.children]

    def descends(pid):
        while pid > 1 and pid not in families:
            pid = int((read_proc(pid, "stat").rpartition(b")")[2].split() or [0, 0])[1])
        return pid > 1
    return [pid for pid in living()
            if read_proc(pid, "cmdline").split(b"\0")[1:2] == [role.encode()] and descends(pid)]


class Server(socketserver.ThreadingTCPServer):
    """Keeps each request, and calls `answer(socket, request)`, which returns True to hang up."""
    daemon_threads = True
    request_queue_size = 1024

    def __init__(self, answer=lambda peer, request: peer.sendall(OK)):
        super().__init__(("127.0.0.1", 0), None)
        self.answer = answer
        self.requests = []
        self.arrived = threading.Condition()
        self.url = f"http://127.0.0.1:{self.server_address[1]}/"
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def __exit__(self, *error):
        self.shutdown()
        self.server_close()

    def finish_request(self, peer, address):
        with contextlib.suppress(ConnectionError), peer.makefile("rb") as stream:
            while line := stream.readline():
                headers = {}
                while (header := stream.readline().decode().strip()):
                    name, _, value = header.partition(": ")
                    headers[name] = value
                request = Request(*line.decode().split()[:2], headers,
                                  stream.read(int(headers.get("Content-Length", 0))))
                with self.arrived:
                    self.requests.append(request)
                    self.arrived.notify_all()
                if self.answer(peer, request):
                    return

    def await_more(self, count):
        with self.arrived:
            wanted = len(self.requests) + count
            assert self.arrived.wait_for(lambda: len(self.requests) >= wanted, PATIENCE)


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class Nginx:
    """One nginx process. With `tls`, its certificate names localhost and is its own CA."""

    def __init__(self, cluster, tls=False, log=True, keepalive=1000, prefix=()):
        self.folder = cluster.folder / f"nginx-{(port := free_port())}"
        self.folder.mkdir()
        self.url = f"https://localhost:{port}/" if tls else f"http://127.0.0.1:{port}/"
        self.certificate = self.folder / "cert.pem"
        if tls:
            subprocess.run("openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes "
                           "-subj /CN=test -addext subjectAltName=DNS:localhost -keyout key.pem "
                           "-out cert.pem".split(), cwd=self.folder, check=True,
                           capture_output=True)
        folders = "".join(f"{kind}_temp_path .;"
                          for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
        (self.folder / "nginx.conf").write_text(f"""
            daemon off; master_process off; pid nginx.pid; worker_rlimit_nofile 8192;
            events {{ worker_connections 4096; }}
            http {{
              {folders} access_log {"access.log" if log else "off"};
              keepalive_requests {keepalive}; client_max_body_size 0;
              server {{
                listen 127.0.0.1:{port} backlog=4096 {"ssl" if tls else ""};
                {"ssl_certificate cert.pem; ssl_certificate_key key.pem;" if tls else ""}
                ssl_protocols TLSv1.2 TLSv1.3;
                location / {{ return 200 "ok"; }}
              }}
            }}""")
        program = shutil.which("nginx", path=f"{SERVERS}/sbin:/usr/sbin:{os.environ['PATH']}")
        assert program, "install nginx"
        self.process = cluster.spawn(*prefix, program, "-p", self.folder, "-c", "nginx.conf",
                                     "-e", "error.log")
        until(lambda: listens(port) or self.process.poll() is not None)
        assert self.process.poll() is None, self.process.stderr.read()

    def logged(self):
        return (self.folder / "access.log").read_text().splitlines()

    def stop(self):
        """Returns its whole access log."""
        self.process.send_signal(signal.SIGTERM)
        finish(self.process)
        return self.logged()
