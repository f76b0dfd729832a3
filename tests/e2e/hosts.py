"""Daemons in the foreground, each in a home of its own, as separate machines would run them."""
import base64
import ctypes
import json
import os
import pathlib
import socket
import subprocess

from harness import SERVERS, Commands, finish, until

ETCD_PROGRAMS = pathlib.Path(os.environ.get("HEDDLE_ETCD_PROGRAMS", SERVERS / "bin"))
ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def certificate(folder, name, *addresses, issuer=None):
    """Leaves NAME.pem and NAME.key. With no issuer, it is a CA."""
    signed = ["-CA", folder / f"{issuer}.pem", "-CAkey", folder / f"{issuer}.key",
              "-addext", "basicConstraints=CA:FALSE"] if issuer else []
    names = ",".join(f"IP:{address}" for address in addresses or ["127.0.0.1"])
    subprocess.run(["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt",
                    "ec_paramgen_curve:P-256", "-nodes", "-subj", f"/CN={name}", "-addext",
                    f"subjectAltName={names}", "-keyout", folder / f"{name}.key", "-out",
                    folder / f"{name}.pem", *signed], check=True, capture_output=True)
    return folder / f"{name}.pem", folder / f"{name}.key"


class Host(Commands):
    """Shares a test cluster's folder and programs. `enter` is put before each of its commands."""

    def __init__(self, cluster, name, enter=()):
        self.cluster, self.name, self.enter = cluster, name, enter
        self.home = cluster.folder / name
        self.home.mkdir(exist_ok=True)
        self.output = cluster.folder / f"{name}.log"
        self.command = self.daemon = None
        cluster.homes.append(self.home)

    def spawn(self, *command, env=None, **options):
        return self.cluster.spawn(*self.enter, *command,
                                  env={"HEDDLE_HOME": str(self.home), **(env or {})}, **options)

    def serve(self, *command):
        """With no command, the last one again."""
        self.command = command or self.command
        with open(self.output, "a") as log:
            self.daemon = self.spawn(*self.command, stdout=log, stderr=log)
        return self

    def stop(self, how=9):
        self.daemon.send_signal(how)
        self.daemon.wait()

    def log(self):
        return self.output.read_text()

    def await_answer(self):
        def answers():
            assert self.daemon.poll() is None, self.log()
            return self.call("info").returncode == 0
        until(answers)
        return self

    def audit(self):
        return [json.loads(line) for line in (self.home / "log/audit.log").read_text().splitlines()]


def expand(frame):
    """What zstd compressed."""
    zstd = ctypes.CDLL("libzstd.so.1")
    zstd.ZSTD_getFrameContentSize.restype = zstd.ZSTD_decompress.restype = ctypes.c_size_t
    size = zstd.ZSTD_getFrameContentSize(frame, ctypes.c_size_t(len(frame)))
    whole = ctypes.create_string_buffer(size)
    assert zstd.ZSTD_decompress(whole, ctypes.c_size_t(size), frame,
                                ctypes.c_size_t(len(frame))) == size
    return whole.raw


class Etcd(Host):
    """One member on loopback. With `secure`, it wants TLS and a client certificate."""

    def __init__(self, cluster, *options, secure=False, name="etcd", peers=None):
        super().__init__(cluster, name)
        self.address = f"127.0.0.1:{free_port()}"
        self.url = f"http{'s' if secure else ''}://{self.address}"
        self.settings, self.access = "", []
        if secure:
            authority, _ = certificate(cluster.folder, "ca")
            cert, key = certificate(cluster.folder, "member", issuer="ca")
            options += ("--client-cert-auth", "--trusted-ca-file", authority, "--cert-file", cert,
                        "--key-file", key)
            self.settings = f'ca_file = "{authority}"\ncert_file = "{cert}"\nkey_file = "{key}"\n'
            self.access = ["--cacert", authority, "--cert", cert, "--key", key]
        urls = peers or {name: f"http://127.0.0.1:{free_port()}"}
        self.serve(ETCD_PROGRAMS / "etcd", "--name", name, "--data-dir", self.home / "data",
                   "--listen-client-urls", self.url, "--advertise-client-urls", self.url,
                   "--listen-peer-urls", urls[name], "--initial-advertise-peer-urls", urls[name],
                   "--initial-cluster", ",".join(map("=".join, urls.items())), *options)
        if not peers:
            self.await_health()

    @classmethod
    def members(cls, cluster, count):
        peers = {f"etcd-{number}": f"http://127.0.0.1:{free_port()}" for number in range(count)}
        return [member.await_health()
                for member in [cls(cluster, name=name, peers=peers) for name in peers]]

    def await_health(self):
        until(lambda: self.control("endpoint", "health").returncode == 0)
        return self

    def control(self, *arguments, **options):
        return finish(self.spawn(ETCD_PROGRAMS / "etcdctl", "--endpoints", self.url, *self.access,
                                 *arguments, **options))

    def status(self):
        return json.loads(self.control("endpoint", "status", "-w", "json").stdout)[0]["Status"]

    def stored(self):
        """The values of Heddle's live keys, expanded. None may be so large as to have parts."""
        answer = json.loads(self.control("get", "--prefix", "/heddle", "-w", "json").stdout)
        values = [base64.b64decode(pair["value"]) for pair in answer["kvs"]]
        return b"".join(expand(value) if value.startswith(ZSTD_MAGIC) else value
                        for value in values)
