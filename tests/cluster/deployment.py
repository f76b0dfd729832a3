"""Three etcd members, two managers, three nodes and a user's machine, set up as the guide says."""
import contextlib
import tempfile

from harness import Cluster, until
from hosts import certificate
from network import Network


class Site:
    def __init__(self, cluster, network):
        self.cluster, self.network = cluster, network
        self.members = [network.add_host(f"etcd-{number}") for number in (1, 2, 3)]
        self.managers = [network.add_host(f"manager-{number}") for number in (1, 2)]
        self.nodes = [network.add_host(f"node-{number}") for number in (1, 2, 3)]
        self.laptop = network.add_host("laptop")
        self.authority, _ = certificate(cluster.folder, "ca")
        self.start_etcd()
        self.start_managers()
        self.start_nodes()
        self.laptop.ok("login", self.managers[0].ok("admin", "issue", "root", "--admin").strip())
        self.await_nodes()

    def start_etcd(self):
        peers = ",".join(f"{member.name}=http://{member.ip}:2380" for member in self.members)
        for member in self.members:
            cert, key = certificate(self.cluster.folder, member.name, member.ip, issuer="ca")
            client, peer = f"https://{member.ip}:2379", f"http://{member.ip}:2380"
            member.serve("etcd", "--name", member.name, "--data-dir", member.home / "data",
                         "--listen-client-urls", client, "--advertise-client-urls", client,
                         "--listen-peer-urls", peer, "--initial-advertise-peer-urls", peer,
                         "--initial-cluster", peers, "--client-cert-auth", "--trusted-ca-file",
                         self.authority, "--cert-file", cert, "--key-file", key)

    def start_managers(self):
        cert, key = certificate(self.cluster.folder, "manager", issuer="ca")
        config = self.cluster.write("manager.toml", f"""
            store = "etcd://{','.join(member.ip for member in self.members)}"
            [manager]
            listen = "0.0.0.0:7420"
            advertise = {[f"{manager.ip}:7420" for manager in self.managers]}
            [timeouts]
            node = "20s"
            [etcd]
            ca_file = "{self.authority}"
            cert_file = "{cert}"
            key_file = "{key}"
            shared_folder = "{self.cluster.folder}/shared"
            """)
        for manager in self.managers:
            manager.serve("heddle", "manager", "--config", config)
        for manager in self.managers:
            manager.await_answer()

    def start_nodes(self):
        token = self.managers[0].ok("admin", "join-token").strip()
        config = self.cluster.write("node.toml", '[node]\nsystem_users = ["root"]')
        for node in self.nodes:
            node.serve("heddle", "node", "--name", node.name, "--cores", 3, "--memory", "2G",
                       "--config", config, "--join", token)

    def states(self):
        return [node["state"] for node in self.laptop.json("nodes")]

    def await_nodes(self):
        until(lambda: self.laptop.call("nodes").stdout.count(" running ") == len(self.nodes))

    def leader(self):
        """The one whose log has the latest epoch."""
        epoch = self.laptop.json("info")["epoch"]
        return next(each for each in self.managers if f"epoch {epoch} begins" in each.log())

    def standby(self):
        leader = self.leader()
        return next(each for each in self.managers if each is not leader)

    def await_watch(self):
        """Until the standby would see the leader die."""
        until(lambda: f"watching the leader at {self.leader().ip}:"
              in self.standby().log().rpartition("standing by")[2])


@contextlib.contextmanager
def temporary_site(folder=None):
    with tempfile.TemporaryDirectory(prefix="heddle-site-") as temporary:
        cluster = Cluster(folder or temporary)
        network = Network(cluster)
        try:
            yield Site(cluster, network)
        finally:
            cluster.close()
            network.close()
