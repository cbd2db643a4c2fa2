"""Runs the benchmark on one set: builds pivotry's index, then takes the measurements."""

import tempfile
from contextlib import ExitStack
from pathlib import Path

from threadpoolctl import threadpool_limits

from harness.contest import Contest
from harness.engine import CommandLine, Programs
from harness.journal import Journal
from harness.measurements import MEASUREMENTS
from harness.results import PIVOTRY
from harness.sets.layout import DataSet


def run_set(
    data: DataSet, work: Path, programs: Programs, peer_names: list[str], measurements: list[str], journal: Journal
) -> None:
    # Scoring uses BLAS, whose idle threads would spin on into the next timed pass.
    with (
        tempfile.TemporaryDirectory(prefix="scratch-", dir=work) as scratch,
        ExitStack() as cleanup,
        threadpool_limits(1),
    ):
        command_line = CommandLine(programs.command, data, Path(scratch))
        with journal.step(f"building {PIVOTRY}"):
            journal.result.builds[PIVOTRY] = command_line.add()
        if PIVOTRY not in journal.result.builds:
            return
        contest = Contest(data, command_line, programs.driver, peer_names, journal, cleanup)
        for name, measure in MEASUREMENTS.items():
            if name in measurements:
                with journal.step(f"measuring {name}"):
                    measure(contest)
