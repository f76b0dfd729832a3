"""A manager, two nodes and a user's laptop, each of which may run any version of Heddle."""
import contextlib
import os
import pathlib
import pwd
import random
import shutil
import tempfile

from harness import BUILD, Cluster, until
from hosts import Etcd, Host, free_port

PRESENT = BUILD / "heddle"
STORES = ("sqlite", "etcd")
ALICE, BOB = pwd.getpwnam("daemon"), pwd.getpwnam("bin")

# Runs in a daemon's own namespaces. A node downloads shipped files with an empty environment, so
# a snapshot's clock must reach that through /etc.
ENTER = """hostname "$0"
if [ -d clock ]; then
  mount -t tmpfs shm /dev/shm
  mount -t overlay -o lowerdir=clock:/etc etc /etc
  unset FAKETIME_SHARED
fi
exec "$@"
"""


class Machine(Host):
    """Has a host name of its own. Neither that nor its PATH tells where the test ran."""

    def __init__(self, cluster, name):
        super().__init__(cluster, name)
        self.program = None

    def install(self, program):
        """Copies it to where other users can run it. What is running keeps the old one."""
        self.program = self.cluster.folder / "programs" / str(program.stat().st_ino) / "heddle"
        if not self.program.exists():
            self.program.parent.mkdir(parents=True)
            shutil.copy(program, self.program)
            if (manager := program.with_name("heddle-manager")).exists():
                shutil.copy(manager, self.program.parent)
        return self

    def start(self, *arguments, env=None, **options):
        return self.spawn(self.program, *arguments, env={"PATH": "/usr/bin:/bin", **(env or {})},
                          **options)

    def serve_heddle(self, *arguments):
        return self.serve("unshare", "--uts", "--mount", "sh", "-ec", ENTER, self.name,
                          self.program, *arguments)

    def keeper(self):
        return int((self.home / "nodes" / self.name / "keeper.pid").read_text())


class Installation:
    def __init__(self, cluster, store, address=None):
        self.cluster, self.folder, self.store = cluster, cluster.folder, store
        # Credentials name it, so it must be free whenever a snapshot is opened: no other test
        # listens on this part of the loopback network.
        self.address = address or f"127.74.20.{random.randint(1, 254)}:{random.randint(7500, 9999)}"
        self.http = f"127.0.0.1:{free_port()}"
        self.etcd = None
        self.machines = [Machine(cluster, name) for name in ("head", "worker", "spare", "laptop")]
        self.manager, self.worker, self.spare, self.laptop = self.machines
        self.started, self.gate = cluster.fifo("started"), cluster.fifo("gate")
        self.runs = cluster.write("runs", "")
        self.runs.chmod(0o666)
        cluster.write("node.toml", f'node.system_users = ["{ALICE.pw_name}", "{BOB.pw_name}"]')

    def install(self, program):
        for machine in self.machines:
            machine.install(program)

    def configure(self, name="manager.toml", queues=""):
        """Writes a configuration, and starts the etcd that it names."""
        store = ""
        if self.store == "etcd":
            self.etcd = self.etcd or Etcd(self.cluster)
            # The path must be full and is stored, so this is one that holds wherever the test runs.
            store = (f'store = "etcd://{self.etcd.address}"\n'
                     'etcd.shared_folder = "/proc/self/cwd/shared"\n')
        path = self.cluster.write(name, f'{store}manager.listen = "{self.address}"\n'
                                        f'http.listen = "{self.http}"\n{queues}')
        os.utime(path, (1, 1))  # A file that is newer than a reload would count over it.
        return path

    def start_manager(self):
        self.manager.serve_heddle("manager", "--config", "manager.toml").await_answer()

    def start_node(self, node, *options):
        node.serve_heddle("node", "--name", node.name, "--cores", 2, "--memory", "2G",
                          "--config", "node.toml", *options)

        def has_registered():
            assert node.daemon.poll() is None, node.log()
            return self.node_states().get(node.name) in ("running", "drained")
        until(has_registered)

    def node_states(self):
        return {node["name"]: node["state"] for node in self.manager.json("nodes")}

    def stop_daemons(self):
        """As installing a package does. Keepers and their containers run on."""
        for machine in self.machines:
            if machine.daemon:
                machine.stop(15)


@contextlib.contextmanager
def temporary_cluster():
    with tempfile.TemporaryDirectory(prefix="heddle-upgrade-") as folder:
        os.chmod(folder, 0o777)
        cluster = Cluster(folder)
        try:
            yield cluster
        finally:
            cluster.close()
            # libfaketime leaves these behind a process that is killed or calls exec.
            for child in cluster.children if "FAKETIME" in cluster.env else []:
                for name in ("faketime_shm", "sem.faketime_sem"):
                    pathlib.Path(f"/dev/shm/{name}_{child.pid}").unlink(missing_ok=True)
