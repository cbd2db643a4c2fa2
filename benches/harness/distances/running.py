"""Runs a page whose parts each build one index and check it."""

import argparse
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path

from harness import REPOSITORY, command, environment, packages, sets
from harness.distances.parts import FEWER_QUERIES, Part
from harness.journal import Journal
from harness.page import Page
from harness.peers import PEERS
from harness.results import Run, SetResult
from harness.runner import run_set


def main(page: Page, parts: Mapping[str, Part], subject: str) -> None:
    parser = page.parser(
        f"Times {subject}, and rewrites {page.path.relative_to(REPOSITORY)} from the latest figures of each part. "
        "A run with --rows, --no-peers or another profile is a trial, and only prints.",
    )
    parser.add_argument("--no-peers", action="store_true", help="measure pivotry alone")
    command.offer_programs(parser)
    arguments = page.parse(parser)
    arguments.trial |= arguments.no_peers
    page.run(arguments, partial(measure, page, parts))


def measure(
    page: Page, parts: Mapping[str, Part], arguments: argparse.Namespace, results_folder: Path
) -> Iterator[Run]:
    """Gives the run so far after each part."""
    work = arguments.work.resolve()
    names = page.chosen(arguments)
    peers = [] if arguments.no_peers else [peer for name in names for peer in parts[name].peers]
    requirements = list(dict.fromkeys(PEERS[peer].requirement for peer in peers))
    packages.install(requirements)
    programs = command.programs(arguments)

    run = Run(" ".join([page.command, *arguments.parts]), environment.describe(requirements))
    path = command.new_results_file(results_folder)
    for name in names:
        part = parts[name]
        run.sets.append(SetResult(name, sets.SETS[part.set_name].generated, part.distance))
        journal = Journal(run.sets[-1], save=lambda: run.save(path))
        with journal.step(f"reading {part.set_name}"):
            data = sets.prepare(part.set_name, work / "sets")
            if arguments.rows:
                data = sets.cut_down(data, arguments.rows)
            elif part.most_rows and data.size > part.most_rows:
                data = sets.cut_down(data, part.most_rows, FEWER_QUERIES)
            data = replace(data, distance=part.distance)
            checks = {type(check).__name__: check.measure for check in part.checks}
            run_set(data, part.settings, work, programs, peers, checks, journal)
        yield run
