import re
from pathlib import Path

from test_joining import join, log_in, start_manager


def written_by_thread(host):
    """Bytes that each of a daemon's threads has given to files and sockets, by its name."""
    return {(task / "comm").read_text().strip():
            int(re.search(r"wchar: (\d+)", (task / "io").read_text()).group(1))
            for task in Path(f"/proc/{host.daemon.pid}/task").iterdir()}


def test_remote_peers_are_spread_over_threads_and_files_pass_through_the_relays(idle):
    manager = start_manager(idle, "network_threads = 3")
    join(manager, "far")
    laptop, size = log_in(manager), 2**20
    data = idle.write("data", "x" * size)
    assert laptop.ok("run", "--file", data, "--", "wc", "-c", "data") == f"{size} data\n"
    written = written_by_thread(manager)
    network = [written.pop(f"network-{number}") for number in range(3)]
    assert all(0 < each < size / 4 for each in network) and "network-3" not in written
    assert written["relay"] > 2 * size
    assert "manager.network_threads are read only at a start" in manager.refused(
        "config", "reload", idle.write("other.toml", (idle.folder / "manager.toml").read_text()
                                       .replace("threads = 3", "threads = 0")))
    assert "a whole number up to 32" in manager.refused(
        "config", "check", idle.write("many.toml", "manager.network_threads = 33"))
