"""Usage: dask_tasks.py COUNT. Prints the milliseconds that a connected client takes to run them."""
import subprocess
import sys
import time

from distributed import Client


def run_true(_):
    return subprocess.run(["/bin/true"]).returncode


if __name__ == "__main__":
    count = int(sys.argv[1])
    with Client(n_workers=1, threads_per_worker=16, host="127.0.0.1",
                dashboard_address="127.0.0.1:0") as client:
        client.submit(run_true, "warm").result()
        start = time.perf_counter()
        assert client.gather(client.map(run_true, range(count))) == [0] * count
        print((time.perf_counter() - start) * 1000)
