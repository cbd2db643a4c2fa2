"""The command line behind `benches/run changes`."""

import argparse
import tempfile
from collections.abc import Iterator
from pathlib import Path

from threadpoolctl import threadpool_limits

from harness import REPOSITORY, command, engine, environment, packages
from harness.changes.parts import PARTS, tables
from harness.changes.workshop import Workshop
from harness.journal import Journal
from harness.page import Page
from harness.peers import PEERS
from harness.results import Run, SetResult

PAGE = Page("changes", REPOSITORY / "docs/benchmarks-changes.md", list(PARTS), tables)
# A thousandth of a fifth of the set must be a row or more.
LEAST_ROWS = 5000


def parse_arguments() -> argparse.Namespace:
    parser = PAGE.parser(
        "Times indexes that change, and rewrites docs/benchmarks-changes.md from the latest figures of each part. "
        "A run with --rows or another profile is a trial, and only prints."
    )
    parser.add_argument("--driver", type=Path, metavar="FILE", help="a ready pivotry-bench, so that nothing is built")
    arguments = PAGE.parse(parser)
    if arguments.rows is not None and arguments.rows < LEAST_ROWS:
        parser.error(f"--rows must be at least {LEAST_ROWS}")
    if arguments.driver and not arguments.driver.is_file():
        parser.error(f"no such driver: {arguments.driver}")
    return arguments


def measure(arguments: argparse.Namespace, results_folder: Path) -> Iterator[Run]:
    work, names = arguments.work.resolve(), PAGE.chosen(arguments)
    requirements = [PEERS[peer].requirement for name in names for peer in PARTS[name].peers]
    packages.install(requirements)
    driver = arguments.driver.resolve() if arguments.driver else engine.compile_programs(arguments.profile).driver

    run = Run(" ".join([PAGE.command, *arguments.parts]), environment.describe(requirements))
    path = command.new_results_file(results_folder)
    # Scoring uses BLAS, whose idle threads would spin on into the next timed pass.
    with tempfile.TemporaryDirectory(prefix="scratch-", dir=work) as scratch, threadpool_limits(1):
        workshop = Workshop(driver, work / "sets", Path(scratch), arguments.rows)
        for name in names:
            result = SetResult(name, generated=False, distance="l2")
            run.sets.append(result)
            with Journal(result, save=lambda: run.save(path)).step("measuring"):
                PARTS[name].measure(workshop, result)
                result.kernel_level = workshop.kernel_level
            yield run


if __name__ == "__main__":
    PAGE.run(parse_arguments(), measure)
