"""Real clusters in temporary homes, and ways to wait for what happens in them."""
import contextlib
import ctypes
import errno
import json
import os
import pathlib
import platform
import select
import signal
import subprocess
import tempfile
import time

ROOT = pathlib.Path(__file__).resolve().parents[2]
BUILD = pathlib.Path(os.environ.get("HEDDLE_PROGRAMS", ROOT / "build"))
SERVERS = ROOT / "build/servers/usr"
PATIENCE = 60


class Commands:
    """Ways to run `heddle`, for whatever has a `spawn`."""

    def start(self, *arguments, **options):
        return self.spawn("heddle", *arguments, **options)

    def call(self, *arguments, **options):
        return finish(self.start(*arguments, **options))

    def ok(self, *arguments, **options):
        result = self.call(*arguments, **options)
        assert result.returncode == 0, result.stderr
        return result.stdout

    def refused(self, *arguments, **options):
        """The one line that a failing command prints."""
        result = self.call(*arguments, **options)
        assert result.returncode != 0 and result.stdout == ""
        assert result.stderr.count("\n") == 1, result.stderr
        return result.stderr

    def json(self, *arguments):
        return json.loads(self.ok(*arguments, "--json"))


class Cluster(Commands):
    def __init__(self, folder, programs=BUILD, user=None):
        self.folder = pathlib.Path(folder)
        self.home = self.folder / "home"
        self.user = user
        self.env = {
            "PATH": f"{programs}:{programs}/tests:{SERVERS}/bin:/usr/bin:/bin",
            "HEDDLE_HOME": str(self.home),
            "LANG": "C.UTF-8",
            "CUDA_VISIBLE_DEVICES": "",
            "TMPDIR": tempfile.gettempdir(),
        }
        self.children = []
        self.homes = [self.home]

    def spawn(self, *command, env=None, user=None, **options):
        user = user or self.user
        if user:
            options.update(user=user, group=user, extra_groups=[])
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True,
                   "stdin": subprocess.DEVNULL, "cwd": self.folder, **options}
        child = subprocess.Popen([str(word) for word in command], env={**self.env, **(env or {})},
                                 **options)
        self.children.append(child)
        return child

    def detach(self, *arguments, **options):
        return self.ok("run", "--detach", *arguments, **options).strip()

    def up(self, nodes=1, cores=2, memory="2G", config=None):
        extra = ["--config", self.write("heddle.toml", config)] if config else []
        self.ok("up", "--nodes", nodes, "--cores", cores, "--memory", memory, *extra)
        return self

    def write(self, name, content):
        path = self.folder / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def fifo(self, name):
        return Fifo(self.folder / name)

    def pid(self, daemon):
        return int((self.home / "run" / f"{daemon}.pid").read_text())

    def keeper(self, node):
        return int((self.home / "nodes" / node / "keeper.pid").read_text())

    def daemons(self):
        """Every living process that belongs to this cluster, containers aside."""
        mark = f"HEDDLE_HOME={self.home}".encode()
        return [pid for pid in living() if mark in read_proc(pid, "environ").split(b"\0")]

    def close(self):
        for child in self.children:
            child.kill()
            child.wait()
        for down in [self.start("down", env={"HEDDLE_HOME": str(home)}) for home in self.homes]:
            finish(down)


class Fifo:
    """A meeting point between a test and its tasks."""

    def __init__(self, path):
        os.mkfifo(path)
        os.chmod(path, 0o666)
        self.path = path
        self.descriptor = os.open(path, os.O_RDWR)

    def __str__(self):
        return str(self.path)

    def read(self):
        line = b""
        while not line.endswith(b"\n"):
            assert select.select([self.descriptor], [], [], PATIENCE)[0], "no task wrote"
            line += os.read(self.descriptor, 1)
        return line.decode().strip()

    def release(self, count=1):
        os.write(self.descriptor, b"\n" * count)


def finish(child):
    out, err = child.communicate(timeout=3 * PATIENCE)
    return subprocess.CompletedProcess(child.args, child.returncode, out, err)


def read_proc(pid, name):
    try:
        return pathlib.Path(f"/proc/{pid}/{name}").read_bytes()
    except OSError:
        return b""


def open_files(pid):
    """What a process has open, leaving out any file that it closes meanwhile."""
    files = []
    for link in pathlib.Path(f"/proc/{pid}/fd").iterdir():
        with contextlib.suppress(FileNotFoundError):
            files.append(os.readlink(link))
    return files


@contextlib.contextmanager
def sockets_of(uid):
    """The kernel names this user as the owner of the sockets that are opened meanwhile."""
    def set_effective_user(uid):
        # Unlike os.seteuid, the system call leaves the threads that tidy up as they are.
        setresuid = {"x86_64": 117, "aarch64": 147}[platform.machine()]
        assert ctypes.CDLL(None).syscall(setresuid, -1, uid, -1) == 0

    set_effective_user(uid)
    try:
        yield
    finally:
        set_effective_user(0)


def cgroup_of(controller, pid="self"):
    """Its folder in v1's hierarchy for that controller, or else in v2's."""
    for line in read_proc(pid, "cgroup").decode().splitlines():
        _, controllers, path = line.split(":", 2)
        if controller in controllers.split(",") or not controllers:
            return pathlib.Path("/sys/fs/cgroup", controllers, path[1:])


def is_alive(pid):
    return read_proc(pid, "stat").rpartition(b")")[2][:2] not in (b"", b" Z")


def living():
    return [int(name) for name in os.listdir("/proc") if name.isdigit() and is_alive(name)]


def await_exit(pid):
    try:
        handle = os.pidfd_open(int(pid))
    except OSError as error:
        # Some kernels say EINVAL of a process that is just being reaped.
        assert error.errno in (errno.ESRCH, errno.EINVAL), error
        return
    assert select.select([handle], [], [], PATIENCE)[0], f"process {pid} lives on"
    os.close(handle)


def kill9(*pids):
    for pid in pids:
        os.kill(pid, signal.SIGKILL)
    for pid in pids:
        await_exit(pid)


def until(condition):
    """For a state that only a listing shows. Each look is a whole command, which paces it."""
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
