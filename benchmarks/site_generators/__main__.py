"""Check the output of documentation generators offline, with us, lychee and linkinator.

python -m benchmarks.site_generators --work FOLDER -v

Each generator builds the same pages, with planted faults, for the root of a host and for /manual/.
The first run installs the generators and the peers into the work folder, and needs micromamba.
Later runs use the builds that are there: delete one to have it built again.
"""

import argparse
import tempfile
from dataclasses import dataclass
from pathlib import Path

from benchmarks.measure import CACHE, median, print_header, print_row
from benchmarks.site_generators import programs
from benchmarks.site_generators.checkers import CHECKERS
from benchmarks.site_generators.content import fault_in, planted
from benchmarks.site_generators.generators import GENERATORS, Build, built
from benchmarks.site_generators.true_faults import true_fault

_BASES = ("/", "/manual/")
_RUNS = 3


@dataclass(frozen=True)
class Score:
    planted: int
    misses: list[str]
    # One for each URL, however many pages link to it.
    false_alarms: list[str]
    true_faults: list[str]
    seconds: float


def score(checker: str, build: Build) -> Score:
    findings, costs = set(), []
    for _ in range(_RUNS):
        with tempfile.TemporaryDirectory() as scratch:
            found, cost = CHECKERS[checker](build, Path(scratch).resolve())
        findings |= found
        costs.append(cost)
    faults = planted(build.folder, build.base)
    reported = {fault_in(finding.url) for finding in findings}
    misses = [f"{fault}: {markup}" for fault, markup in faults.items() if fault not in reported]
    false_alarms, true_faults = {}, {}
    for finding in sorted(findings):
        if fault_in(finding.url) in faults:
            continue
        if reason := true_fault(build, finding.url):
            true_faults.setdefault(finding.url, f"{finding.url}: {reason}")
        else:
            false_alarms.setdefault(finding.url, f"{finding.url} on {finding.page}")
    return Score(
        len(faults), misses, [*false_alarms.values()], [*true_faults.values()], median(costs).wall
    )


def print_sums(name: str, builds: list[Build], scores: dict[tuple[str, Build], Score]) -> None:
    cells = []
    for checker in CHECKERS:
        own = [scores[checker, build] for build in builds]
        total = sum(each.planted for each in own)
        cells += [
            f"{total - sum(len(each.misses) for each in own)}/{total}",
            sum(len(each.false_alarms) for each in own),
            f"{sum(each.seconds for each in own):.2f}",
        ]
    print_row(name, *cells)


def print_details(scores: dict[tuple[str, Build], Score]) -> None:
    print()
    for (checker, build), each in scores.items():
        kinds = {
            "miss": each.misses,
            "false alarm": each.false_alarms,
            "true fault": each.true_faults,
        }
        for kind, lines in kinds.items():
            for line in lines:
                print(f"{checker}, {build.folder.name}, {kind}: {line}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--work", type=Path, default=CACHE / "site-generators", metavar="FOLDER")
    parser.add_argument("-v", "--verbose", action="store_true", help="list misses and false alarms")
    arguments = parser.parse_args()
    work = arguments.work.resolve()
    programs.install(work)
    builds = [built(work, generator, base) for generator in GENERATORS for base in _BASES]
    scores = {(checker, build): score(checker, build) for checker in CHECKERS for build in builds}
    columns = [name for checker in CHECKERS for name in (f"{checker} found", "false alarms", "s")]
    print_header("generator", *columns)
    for generator in GENERATORS:
        print_sums(generator.name, [b for b in builds if b.generator is generator], scores)
    print_sums("total", builds, scores)
    if arguments.verbose:
        print_details(scores)


if __name__ == "__main__":
    main()
