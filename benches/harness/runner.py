"""Runs the benchmark on one set: builds pivotry's index, then takes the measurements."""

import tempfile
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path

from threadpoolctl import threadpool_limits

from harness.contest import Contest
from harness.engine import CommandLine, Programs, Settings
from harness.journal import Journal
from harness.results import PIVOTRY
from harness.sets.layout import DataSet


def run_set(
    data: DataSet,
    settings: Settings,
    work: Path,
    programs: Programs,
    peer_names: Sequence[str],
    measurements: Mapping[str, Callable[[Contest], None]],
    journal: Journal,
) -> None:
    # Reading the base now also puts it in the page cache for `add`.
    journal.result.objects, journal.result.width = data.size, data.width
    # Scoring uses BLAS, whose idle threads would spin on into the next timed pass.
    with (
        tempfile.TemporaryDirectory(prefix="scratch-", dir=work) as scratch,
        ExitStack() as cleanup,
        threadpool_limits(1),
    ):
        command_line = CommandLine(programs, data, settings, Path(scratch))
        with journal.step(f"building {PIVOTRY}"):
            journal.result.builds[PIVOTRY] = command_line.add()
            journal.result.method = command_line.method()
        if PIVOTRY not in journal.result.builds:
            return
        contest = Contest(data, command_line, peer_names, journal, cleanup)
        for name, measure in measurements.items():
            with journal.step(f"measuring {name}"):
                measure(contest)
