"""Hosts in network namespaces, joined by a bridge that has a namespace of its own."""
import os
import subprocess

from hosts import Host


def run(*command, **options):
    subprocess.run([str(word) for word in command], check=True, text=True,
                   env={"PATH": "/usr/sbin:/usr/bin"}, **options)


class Network:
    def __init__(self, cluster):
        self.cluster = cluster
        self.spaces = []
        self.switch = self.add_space("switch")
        run("ip", "-n", self.switch, "link", "add", "bridge0", "up", "type", "bridge")

    def add_space(self, name):
        self.spaces.append(f"heddle-{os.getpid()}-{name}")
        run("ip", "netns", "add", self.spaces[-1])
        return self.spaces[-1]

    def add_host(self, name):
        space = self.add_space(name)
        # Not `ip netns exec`, which would hide the machine's cgroups.
        host = Host(self.cluster, name, enter=("nsenter", f"--net=/run/netns/{space}"))
        host.space, host.ip = space, f"10.77.0.{len(self.spaces)}"
        run("ip", "-n", self.switch, "link", "add", name, "up", "master", "bridge0", "type", "veth",
            "peer", "name", "eth0", "netns", space)
        run("ip", "-n", space, "-batch", "-",
            input=f"address add {host.ip}/24 dev eth0\nlink set eth0 up\nlink set lo up\n")
        return host

    def cut_off(self, host, others=None):
        """Drops its packets without a word: to and from the others, or everyone."""
        peers = ", ".join(other.ip for other in others) if others else "10.77.0.0/24"
        run(*host.enter, "nft", "-f", "-", input=f"""table ip cut {{
          chain in {{ type filter hook input priority 0; iif eth0 ip saddr {{ {peers} }} drop; }}
          chain out {{ type filter hook output priority 0; oif eth0 ip daddr {{ {peers} }} drop; }}
        }}\n""")

    def refuse(self, host, other):
        """As a firewall might: ends its connections to the other, and resets new ones."""
        run(*host.enter, "nft", "-f", "-", input=f"""table ip cut {{
          chain out {{ type filter hook output priority 0;
                       ip daddr {other.ip} tcp flags syn reject with tcp reset; }}
        }}\n""")
        run(*host.enter, "ss", "--kill", "--tcp", "dst", other.ip, capture_output=True)

    def heal(self, host):
        run(*host.enter, "nft", "delete", "table", "ip", "cut")

    def close(self):
        for space in self.spaces:
            run("ip", "netns", "delete", space)
