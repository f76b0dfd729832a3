"""The released versions whose data and peers the present code must accept, and their programs."""
import os
import subprocess
from pathlib import Path

from harness import ROOT

# Oldest first. After adding one, run `./dev snapshots`.
RELEASES = {"0.1.0": "bcc331cf8dbbad178cbb46081f5d8fb3f184b954"}


def build_release(release: str, *targets: str) -> Path:
    source = ROOT / "build-released" / RELEASES[release]
    build = source / "build"
    if not (build / "build.ninja").exists():
        source.mkdir(parents=True, exist_ok=True)
        archive = subprocess.check_output(["git", "archive", RELEASES[release]], cwd=ROOT)
        subprocess.run(["tar", "-x"], input=archive, cwd=source, check=True)
        # A newer compiler may warn of more than that release's did.
        subprocess.run(["meson", "setup", build, source, "-Dwerror=false"],
                       env={"CXX_LD": "mold", **os.environ}, check=True)
    subprocess.run(["ninja", "-C", build, "heddle", *targets], check=True)
    return build


def released_program(release: str) -> Path:
    """Built once, unless HEDDLE_RELEASES_DIR has it as RELEASE/heddle."""
    if ready := os.environ.get("HEDDLE_RELEASES_DIR"):
        return Path(ready, release, "heddle").resolve(strict=True)
    return build_release(release) / "heddle"


if __name__ == "__main__":
    for name in RELEASES:
        released_program(name)
