"""The command line behind `benches/run distances`."""

import argparse
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from harness import command, engine, environment, packages, sets
from harness.distances import report
from harness.distances.parts import GROUPS, PARTS
from harness.journal import Journal
from harness.page import Page
from harness.peers import PEERS
from harness.results import Run, SetResult
from harness.runner import run_set

PAGE = Page("distances", report.PAGE, list(PARTS), report.tables, GROUPS)


def parse_arguments() -> argparse.Namespace:
    parser = PAGE.parser(
        "Times the other distances and the permutation methods, and rewrites docs/benchmarks-distances.md from the "
        "latest figures of each part. A run with --rows, --no-peers or another profile is a trial, and only prints.",
    )
    parser.add_argument("--no-peers", action="store_true", help="measure pivotry alone")
    arguments = PAGE.parse(parser)
    arguments.trial |= arguments.no_peers
    return arguments


def measure(arguments: argparse.Namespace, results_folder: Path) -> Iterator[Run]:
    """Gives the run so far after each part."""
    work = arguments.work.resolve()
    names = PAGE.chosen(arguments)
    peers = [] if arguments.no_peers else [peer for name in names for peer in PARTS[name].peers]
    requirements = list(dict.fromkeys(PEERS[peer].requirement for peer in peers))
    packages.install(requirements)
    programs = engine.compile_programs(arguments.profile)

    run = Run(" ".join([PAGE.command, *arguments.parts]), environment.describe(requirements))
    path = command.new_results_file(results_folder)
    for name in names:
        part = PARTS[name]
        run.sets.append(SetResult(name, sets.SETS[part.set_name].generated, part.distance))
        journal = Journal(run.sets[-1], save=lambda: run.save(path))
        with journal.step(f"reading {part.set_name}"):
            data = sets.prepare(part.set_name, work / "sets")
            data = replace(sets.cut_down(data, arguments.rows) if arguments.rows else data, distance=part.distance)
            checks = {type(check).__name__: check.measure for check in part.checks}
            run_set(data, part.settings, work, programs, peers, checks, journal)
        yield run


if __name__ == "__main__":
    PAGE.run(parse_arguments(), measure)
