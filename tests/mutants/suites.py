"""Runs a test program within limits, since a mutant may loop, hang or allocate without end."""
import dataclasses
import re
import resource
import signal
import subprocess
import tempfile
from pathlib import Path

MEMORY_BYTES = 4 << 30
FILE_BYTES = 1 << 30
FAILED_SEED = re.compile(r"seed \d+: ")  # The explorer would go on to the next.


@dataclasses.dataclass
class Suite:
    name: str
    target: str
    arguments: list[str]
    cpu_seconds: int = 3600  # Processor time, so that a busy machine catches no mutant.

    def calibrate(self, build: Path) -> None:
        """Runs on the unchanged code, and allows a mutant a few times as long."""
        start = cpu_seconds_of_children()
        if failure := self.first_failure(build):
            raise SystemExit(f"mutants: '{self.name}' fails with no change made: {failure}")
        self.cpu_seconds = 5 + round(3 * (cpu_seconds_of_children() - start))

    def first_failure(self, build: Path) -> str | None:
        # `timeout` is for a program that blocks, and so uses no processor time.
        command = ["timeout", "--foreground", str(60 + 20 * self.cpu_seconds),
                   "prlimit", f"--cpu={self.cpu_seconds}:{self.cpu_seconds + 1}", "--core=0",
                   f"--as={MEMORY_BYTES}", f"--fsize={FILE_BYTES}",
                   str(build / self.target), *self.arguments]
        failure = ""
        with tempfile.TemporaryDirectory(prefix="heddle-mutant-") as scratch, subprocess.Popen(
                ["env", f"TMPDIR={scratch}", *command], cwd=scratch, stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE, stderr=subprocess.STDOUT, errors="replace") as program:
            try:
                for line in program.stdout or []:
                    if FAILED_SEED.match(line):
                        return line.strip()
                    if line.startswith("TEST CASE:"):
                        failure = line.removeprefix("TEST CASE:").strip()
                status = program.wait()
            finally:
                program.terminate()
        if status in (124, -signal.SIGXCPU):
            return "it ran out of time"
        return (failure or f"it ended with status {status}") if status else None


def cpu_seconds_of_children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def quick_suites(explorer_seeds: int) -> list[Suite]:
    """The explorer is first, since it has a rate of its own and so must try every mutant."""
    return [Suite("explorer", "tests/explore", ["--seeds", str(explorer_seeds)]),
            Suite("scenario", "tests/scenario-tests", ["--abort-after=1"]),
            Suite("unit", "tests/unit-tests", ["--abort-after=1"])]
