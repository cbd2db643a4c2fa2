"""The command line behind `benches/run distances`."""

import argparse
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from harness import command, engine, environment, packages, sets
from harness.distances import report
from harness.distances.parts import GROUPS, PARTS
from harness.journal import Journal
from harness.peers import PEERS
from harness.report import latest_of_each_set, rewrite_figures
from harness.results import Run, SetResult
from harness.runner import run_set

COMMAND = "benches/run distances"


def parse_arguments() -> argparse.Namespace:
    parser = command.start(
        COMMAND,
        "Times the other distances and the permutation methods, and rewrites docs/benchmarks-distances.md from the "
        "latest figures of each part. A run with --rows, --no-peers or another profile is a trial, and only prints.",
    )
    option = parser.add_argument
    groups = "; ".join(f"{group}: {' '.join(parts)}" for group, parts in GROUPS.items())
    option("parts", nargs="*", metavar="PART", help=f"parts or groups, in the order to run (default: all). {groups}")
    option("--rows", type=int, metavar="N", help="cut each set down to N objects")
    option("--no-peers", action="store_true", help="measure pivotry alone")
    option("--redraw", action="store_true", help="rewrite the page from the saved figures, and measure nothing")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - {*PARTS, *GROUPS}:
        parser.error(f"no such part: {' '.join(sorted(unknown))}")
    arguments.trial = bool(arguments.rows or arguments.no_peers or arguments.profile != command.PROFILE)
    return arguments


def measure(arguments: argparse.Namespace, results_folder: Path) -> Iterator[Run]:
    """Gives the run so far after each part."""
    work = arguments.work.resolve()
    names = dict.fromkeys(name for word in arguments.parts or GROUPS for name in GROUPS.get(word, [word]))
    peers = [] if arguments.no_peers else [peer for name in names for peer in PARTS[name].peers]
    requirements = list(dict.fromkeys(PEERS[peer].requirement for peer in peers))
    packages.install(requirements)
    programs = engine.compile_programs(arguments.profile)

    run = Run(" ".join([COMMAND, *arguments.parts]), environment.describe(requirements))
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


def redraw(results_folder: Path) -> list[str]:
    runs = latest_of_each_set([Run.load(path) for path in sorted(results_folder.glob("*.json"))])
    figures = list(report.figures(runs))
    rewrite_figures(report.PAGE, figures)
    return figures


def main() -> None:
    arguments = parse_arguments()
    results_folder = arguments.work / "results" / ("trials" if arguments.trial else "distances")
    if arguments.redraw:
        print(*redraw(arguments.work / "results/distances"), sep="\n\n")
        return
    for run in measure(arguments, results_folder):
        print(*report.tables(run.sets[-1:]), sep="\n\n", end="\n\n", flush=True)
        if not arguments.trial:
            redraw(results_folder)
    command.finish([run])


if __name__ == "__main__":
    main()
