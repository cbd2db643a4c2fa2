"""The command line behind `benches/run wide`."""

import argparse
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from threadpoolctl import threadpool_limits

from harness import REPOSITORY, command, environment, log, packages
from harness.journal import Journal
from harness.page import chosen_parts, offer_parts
from harness.peers import PEERS
from harness.report import rewrite_figures, saved_runs
from harness.results import PIVOTRY, Run, SetResult
from harness.scorecard import duration
from harness.wide import report
from harness.wide.gaps import gaps
from harness.wide.parts import GROUPS, PARTS, by_name, result_name
from harness.wide.spaces import ADD
from harness.wide.workshop import SIZES, Workshop

COMMAND = "benches/run wide"
PAGE = REPOSITORY / "docs/performance/wide.md"
# No build of ten times the objects is expected in less than this many times as long.
LEAST_GROWTH = 5


def parse_arguments() -> argparse.Namespace:
    parser = command.start(
        COMMAND, f"Times everything briefly, lists the gaps, and rewrites {PAGE.relative_to(REPOSITORY)}."
    )
    option = parser.add_argument
    offer_parts(parser, PARTS, GROUPS)
    option("--sizes", nargs="+", type=int, choices=SIZES, default=SIZES, metavar="N", help="of %(choices)s")
    option("--cap", type=float, default=40, metavar="SECONDS", help="for a build or a command (default: %(default)s)")
    option("--minutes", type=float, default=float("inf"), metavar="N", help="start no part after so long")
    option("--resume", action="store_true", help="leave out what earlier runs finished")
    option("--redraw", action="store_true", help="report the saved figures, and measure nothing")
    option("--results", type=Path, metavar="DIR", help="keep the figures here, apart, and leave the page alone")
    command.offer_programs(parser)
    return parser.parse_args()


def is_finished(result: SetResult, cap_seconds: float) -> bool:
    """The kernel level is noted last. A build that was stopped is tried again under a higher cap."""
    builds = result.entries.get(ADD, {}).values()
    deserves_longer = any(build.gave_up and build.queries_per_second > 1 / cap_seconds for build in builds)
    return bool(result.kernel_level) and not result.failures and not deserves_longer


def hopeless_build(part: str, workshop: Workshop, known: dict[str, SetResult]) -> str:
    smaller = known.get(result_name(part, SIZES[-2])) if workshop.size == SIZES[-1] else None
    build = smaller.entries.get(ADD, {}).get(PIVOTRY) if smaller else None
    if build and LEAST_GROWTH * (seconds := 1 / build.queries_per_second) > workshop.cap_seconds:
        return f"whose build would pass {workshop.cap_seconds:g} s, as a tenth took {duration(seconds)}"
    return ""


def workshops(arguments: argparse.Namespace) -> Iterator[Workshop]:
    work, programs = arguments.work.resolve(), command.programs(arguments)
    with tempfile.TemporaryDirectory(prefix="scratch-", dir=work) as shared:
        for size in sorted(arguments.sizes):
            with tempfile.TemporaryDirectory(dir=shared) as scratch:
                yield Workshop(programs, work / "sets", Path(scratch), size, arguments.cap)


def measure(arguments: argparse.Namespace, folder: Path) -> Run:
    parts = chosen_parts(arguments, PARTS, GROUPS)
    requirements = list(dict.fromkeys(PEERS[peer].requirement for name in parts if (peer := PARTS[name].peer)))
    packages.install(requirements)
    run = Run(" ".join([COMMAND, *arguments.parts]), environment.describe(requirements))
    known = by_name(saved_runs(folder))
    path, deadline = command.new_results_file(folder), time.monotonic() + 60 * arguments.minutes
    for workshop in workshops(arguments):
        for part in (name for name in parts if workshop.size <= PARTS[name].most_objects):
            name = result_name(part, workshop.size)
            if arguments.resume and name in known and is_finished(known[name], arguments.cap):
                continue
            if time.monotonic() > deadline:
                log.info("the time is up; --resume goes on from %s", name)
                return run
            result = known[name] = SetResult(name, generated=False, distance="", objects=workshop.size)
            run.sets.append(result)
            result.omission = hopeless_build(part, workshop, known)
            journal = Journal(result, save=lambda: run.save(path))
            with journal.step(result.omission or "measuring"):
                if not result.omission:
                    PARTS[part].measure(workshop, journal)
                    result.kernel_level = workshop.kernel_level
    return run


def main() -> None:
    arguments = parse_arguments()
    folder = arguments.results or arguments.work / "results/wide"
    # Scoring uses BLAS, whose idle threads would spin on into the next timed pass.
    with threadpool_limits(1):
        measured = [] if arguments.redraw else [measure(arguments, folder)]
    runs = saved_runs(folder)
    figures = list(report.figures(runs))
    print(*figures, "### Every gap", report.gaps_table(gaps(by_name(runs))), sep="\n\n")
    if not arguments.results and arguments.profile == command.PROFILE:
        rewrite_figures(PAGE, figures)
    command.finish(measured)


if __name__ == "__main__":
    main()
