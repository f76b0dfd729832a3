"""Plants small bugs in actors/, one at a time, and reports those that the quick suites miss."""
import argparse
import fcntl
import random
import signal
import sys
import tomllib
from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path

from build import Build, configure, copy_sources
from changes import Change, find_changes, shuffled
from suites import Suite, quick_suites

ROOT = Path(__file__).resolve().parents[2]
EQUIVALENT = Path(__file__).with_name("equivalent.toml")
QUICK_SUITES_TARGET = Fraction(9, 10)
EXPLORER_TARGET = Fraction(2, 3)

Catchers = dict[Change, str | None]  # The first suite that failed on each mutant, if any did.


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./dev test mutants", description=__doc__)
    parser.add_argument("--count", type=int, default=40, help="how many mutants (default 40)")
    parser.add_argument("--seed", type=int, default=random.randrange(1_000_000),
                        help="draw the same mutants as an earlier run on the same code")
    parser.add_argument("--only", nargs="+", metavar="MUTANT",
                        help="try these, named as in a report, and draw none")
    parser.add_argument("--under", default="actors", metavar="PATH",
                        help="draw from this folder or file alone")
    parser.add_argument("--headers", action="store_true",
                        help="draw from headers too, each of which recompiles much more")
    parser.add_argument("--explorer-seeds", type=int, default=1000, metavar="N",
                        help="for each mutant (default 1000, as in CI)")
    parser.add_argument("--in-place", nargs=2, type=Path, metavar=("SOURCE", "BUILD"),
                        help="change and restore these folders, and not a copy in build-mutants")
    return parser.parse_args()


def known_equivalents(changes: list[Change], listing: str) -> set[Change]:
    known = set()
    for entry in tomllib.loads(listing).get("mutant", []):
        matches = [change for change in changes if change.file == entry["file"]
                   and (change.before, change.after) == (entry["before"], entry["after"])]
        where = f"mutants: in {EQUIVALENT.name}, '{entry['before']}'"
        if not entry.get("reason"):
            raise SystemExit(f"{where} has no reason")
        if len(matches) > 1 and "occurrence" not in entry:
            raise SystemExit(f"{where} fits {len(matches)} lines; give its occurrence")
        if not 0 < entry.get("occurrence", 1) <= len(matches):
            raise SystemExit(f"{where} is no longer in {entry['file']}; correct or remove it")
        known.add(matches[entry.get("occurrence", 1) - 1])
    return known


def candidates(source: Path, options: argparse.Namespace) -> list[Change]:
    changes = [change for path in sorted(source.glob("actors/**/*.[ch]pp"))
               for change in find_changes(str(path.relative_to(source)), path.read_text())]
    if options.only:
        named = {change.name: change for change in changes}
        if unknown := [name for name in options.only if name not in named]:
            raise SystemExit(f"mutants: there is no {unknown[0]}; has its file changed?")
        return [named[name] for name in options.only]
    equivalent = known_equivalents(changes, EQUIVALENT.read_text())
    wanted = [change for change in changes if Path(change.file).is_relative_to(options.under)
              and (options.headers or change.file.endswith(".cpp"))]
    print(f"Drawing {options.count} of {len(wanted)} changes with --seed {options.seed}")
    return [change for change in shuffled(wanted, options.seed) if change not in equivalent]


def first_to_fail(suites: list[Suite], build: Build) -> str | None:
    for suite in suites:
        if failure := suite.first_failure(build.folder):
            print(f"    caught by {suite.name}: {failure[:200]}")
            return suite.name
    print("    SURVIVED")
    return None


def describe(change: Change) -> str:
    return f"{change.name}\n    - {change.before}\n    + {change.after}"


def try_changes(changes: list[Change], count: int, suites: list[Suite], build: Build) -> Catchers:
    unchanged = build.object_code()
    catchers: Catchers = {}
    for change in changes:
        if len(catchers) == count:
            break
        print(f"[{len(catchers) + 1}/{count}] {describe(change)}")
        with build.changed(change):
            if not build.make():
                print("    discarded: it does not compile")
            elif build.object_code() == unchanged:
                print("    discarded: the object code is the same")
            else:
                catchers[change] = first_to_fail(suites, build)
    return catchers


def rates(catchers: Catchers) -> Iterator[tuple[str, int, Fraction]]:
    names = list(catchers.values())
    yield "The quick suites", len(names) - names.count(None), QUICK_SUITES_TARGET
    yield "The explorer alone", names.count("explorer"), EXPLORER_TARGET


def report(catchers: Catchers) -> bool:
    """Returns whether both targets are met."""
    print()
    for change, catcher in catchers.items():
        if catcher is None:
            print(f"Survived: {describe(change)}")
        elif catcher != "explorer":
            print(f"Missed by the explorer: {describe(change)}")
    met = []
    for who, caught, target in rates(catchers):
        met.append(caught >= target * len(catchers))
        print(f"{who} caught {caught} of {len(catchers)}, which "
              f"{'meets' if met[-1] else 'MISSES'} the target of {target}")
    return all(met)


def run(source: Path, folder: Path, options: argparse.Namespace) -> bool:
    changes = candidates(source, options)
    suites = quick_suites(options.explorer_seeds)
    build = Build(source, folder, [suite.target for suite in suites])
    if not build.make(quiet=False):
        raise SystemExit("mutants: the code does not build with no change made")
    for suite in suites:
        suite.calibrate(folder)
    try:
        catchers = try_changes(changes, len(changes) if options.only else options.count,
                               suites, build)
    finally:
        build.make()  # So that no mutant is left in the programs.
    if not catchers:
        raise SystemExit("mutants: no change made a different program")
    return report(catchers)


def main() -> bool:
    options = parse_options()
    for number in (signal.SIGTERM, signal.SIGHUP):  # As Ctrl-C does, these undo the change.
        signal.signal(number, signal.default_int_handler)
    own = ROOT / "build-mutants"
    source, folder = (path.resolve() for path in options.in_place or (own / "source", own / "out"))
    folder.mkdir(parents=True, exist_ok=True)
    with open(folder / "mutants.lock", "w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise SystemExit(f"mutants: another run is using {folder}") from None
        if not options.in_place:
            copy_sources(ROOT, source)
            configure(source, folder)
        return run(source, folder, options)


if __name__ == "__main__":
    sys.exit(0 if main() else 1)
