"""Usage: ray_tasks.py COUNT. Prints the milliseconds that a warm driver takes to run them.

Ray reports its usage and probes for clouds, so run this in a network namespace with only loopback.
"""
import os
import socket
import subprocess
import sys
import tempfile
import time

import ray


@ray.remote
def run_true():
    return subprocess.run(["/bin/true"]).returncode


def run_all(count):
    assert ray.get([run_true.remote() for _ in range(count)]) == [0] * count


if __name__ == "__main__":
    assert [name for _, name in socket.if_nameindex()] == ["lo"], "it must have only loopback"
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    with tempfile.TemporaryDirectory(prefix="ray") as folder:
        ray.init(num_cpus=16, include_dashboard=False, log_to_driver=False,
                 object_store_memory=2**27, _node_ip_address="127.0.0.1", _temp_dir=folder)
        run_all(500)  # So that its workers have started.
        start = time.perf_counter()
        run_all(int(sys.argv[1]))
        print((time.perf_counter() - start) * 1000)
        ray.shutdown()
