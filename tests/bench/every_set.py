"""Runs sets of benchmarks, each in a process of its own, so that one failure hides no other."""
import argparse
import os
import pathlib
import subprocess
import sys

from releases import RELEASES, build_release

SETS = ["bench", "scale", "peers", "sandbox", "spike"]
APART = ["steady_leader"]  # It takes an hour, so `all` leaves it out.


def main():
    parser = argparse.ArgumentParser(prog="./dev bench")
    parser.add_argument("--released", action="store_true",
                        help="measure the latest release too, just before each benchmark")
    parser.add_argument("names", nargs="*", metavar="[all | SET] NAME",
                        help=f"the sets are {', '.join(SETS + APART)}; the first is the default")
    options = parser.parse_args()
    first, *rest = options.names or ["bench"]
    chosen = ([[name] for name in SETS] if first == "all" else
              [[first, *rest]] if first in SETS + APART else [["bench", first, *rest]])
    if options.released:
        os.environ["HEDDLE_RELEASED_PROGRAMS"] = str(build_release(
            list(RELEASES)[-1], "demandspike", "tests/hollow-nodes", "tests/paced-master",
            "tests/scheduler-bench"))
    failed = [name for name, *names in chosen if subprocess.call(
        [sys.executable, "-B", pathlib.Path(__file__).with_name(f"{name}.py"), *names])]
    sys.exit(f"these sets failed: {', '.join(failed)}" if failed else 0)


if __name__ == "__main__":
    main()
