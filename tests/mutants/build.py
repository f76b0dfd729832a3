"""A source folder and its build folder, in which one change at a time is made and undone."""
import contextlib
import hashlib
import os
import subprocess
from collections.abc import Iterator
from pathlib import Path

from changes import Change


class Build:
    def __init__(self, source: Path, folder: Path, targets: list[str]) -> None:
        self.source, self.folder, self.targets = source, folder, targets
        self._digests: dict[tuple[Path, int], bytes] = {}  # By object file and time of change.

    def make(self, quiet: bool = True) -> bool:
        with subprocess.Popen(["ninja", "-C", self.folder, *self.targets],
                              stdout=subprocess.DEVNULL if quiet else None) as ninja:
            try:
                return ninja.wait() == 0
            finally:  # If interrupted, it must stop its compilers before the change is undone.
                ninja.terminate()
                ninja.wait()

    def object_code(self) -> dict[Path, bytes]:
        """A digest of each object file. Only those that were compiled again are read again."""
        files = [(path, path.stat().st_mtime_ns) for path in self.folder.rglob("*.o")]
        self._digests = {file: self._digests.get(file)
                         or hashlib.sha256(file[0].read_bytes()).digest() for file in files}
        return {path: digest for (path, _), digest in self._digests.items()}

    @contextlib.contextmanager
    def changed(self, change: Change) -> Iterator[None]:
        path = self.source / change.file
        if path.read_text() != change.original:
            raise SystemExit(f"mutants: {path} was edited during the run; start it again")
        try:
            path.write_text(change.mutated)
            yield
        finally:
            path.write_text(change.original)


def copy_sources(checkout: Path, copy: Path) -> None:
    """Leaves files that are already the same alone, so that they are not compiled again."""
    listing = subprocess.check_output(
        ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"],
        cwd=checkout, text=True)
    wanted = {copy / name: checkout / name for name in listing.split("\0")
              if (checkout / name).is_file()}
    for path in list(copy.rglob("*")):
        if path.is_file() and path not in wanted:
            path.unlink()
    for path, original in wanted.items():
        content = original.read_bytes()
        if not path.exists() or path.read_bytes() != content:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
        path.chmod(original.stat().st_mode)


def configure(source: Path, folder: Path) -> None:
    """Warnings are allowed, since a dropped statement often leaves a variable unused."""
    if not (folder / "build.ninja").exists():
        subprocess.run(["meson", "setup", folder, source, "-Doptimization=1", "-Dwerror=false"],
                       env={"CXX_LD": "mold", **os.environ}, check=True)
