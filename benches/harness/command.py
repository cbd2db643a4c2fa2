"""What the benchmark commands share."""

import argparse
import datetime
import logging
import sys
from collections.abc import Iterable
from pathlib import Path

from harness import engine, log
from harness.results import Run

PROFILE = "release"


def start(name: str, description: str) -> argparse.ArgumentParser:
    """Sets up the log, and gives a parser with the common options."""
    logging.basicConfig(format="%(asctime)s %(message)s", datefmt="%H:%M:%S")
    log.setLevel(logging.INFO)
    parser = argparse.ArgumentParser(name, description=description)
    option = parser.add_argument
    option("--work", type=Path, metavar="DIR", help="holds sets and results (default: benches/work)")
    option("--venv", metavar="DIR", help="the Python environment, made if absent (default: venv in the work folder)")
    option("--profile", default=PROFILE, help="the cargo profile (default: %(default)s)")
    return parser


def offer_programs(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--programs", type=Path, metavar="DIR", help="a finished build, so that nothing is built")


def programs(arguments: argparse.Namespace) -> engine.Programs:
    if not arguments.programs:
        return engine.compile_programs(arguments.profile)
    folder = arguments.programs.resolve()
    return engine.Programs(folder / "pivotry", folder / "pivotry-bench")


def new_results_file(folder: Path) -> Path:
    path = folder / f"{datetime.datetime.now():%Y%m%d-%H%M%S}.json"
    log.info("saving the figures in %s", path)
    return path


def finish(runs: Iterable[Run]) -> None:
    if failures := [f"{each.name}: {failure}" for run in runs for each in run.sets for failure in each.failures]:
        sys.exit("\n".join(["These steps failed:", *failures]))
