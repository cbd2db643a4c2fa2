"""The command line behind benches/run."""

import argparse
from pathlib import Path

from harness import command, engine, environment, packages, report, sets
from harness.journal import Journal
from harness.measurements import MEASUREMENTS
from harness.peers import DEFAULT_PEERS, DENSE_PEERS, PEERS
from harness.results import Run, SetResult
from harness.runner import run_set
from harness.sets import DEFAULT_SETS, DENSE_SETS, SETS

# The options that change what a run measures, with their values in a full run.
FULL_RUN = {"sets": DEFAULT_SETS, "peers": DEFAULT_PEERS, "measure": list(MEASUREMENTS), "profile": command.PROFILE}


def parse_arguments() -> argparse.Namespace:
    parser = command.start(
        "benches/run",
        "Times pivotry against its peers on dense vectors. A full run rewrites the figures in docs/performance.md. "
        "See also `benches/run distances --help` and `benches/run changes --help`.",
    )
    option = parser.add_argument
    for name, count, choices in (
        ("sets", "+", DENSE_SETS),
        ("peers", "*", DENSE_PEERS),
        ("measure", "*", MEASUREMENTS),
    ):
        summary = f"any of %(choices)s (default: {' '.join(FULL_RUN[name])})"
        option(f"--{name}", nargs=count, choices=choices, metavar="NAME", help=summary)
    option("--docs", action="store_true", help="rewrite the docs even if this is not a full run")
    option("--redraw", nargs="+", type=Path, metavar="FILE", help="report saved runs, and measure nothing")
    command.offer_programs(parser)
    parser.set_defaults(**FULL_RUN)
    return parser.parse_args()


def departures_from_full_run(arguments: argparse.Namespace) -> list[str]:
    words = []
    for name, default in FULL_RUN.items():
        if (value := getattr(arguments, name)) != default:
            words += [f"--{name}", *(value if isinstance(value, list) else [value])]
    return words


def measure(arguments: argparse.Namespace) -> Run:
    # Whatever can stop the whole run comes before the first measurement.
    work = arguments.work.resolve()
    requirements = [PEERS[name].requirement for name in arguments.peers]
    packages.install(requirements)
    programs = command.programs(arguments)
    data_sets = [sets.prepare(name, work / "sets") for name in arguments.sets]

    run = Run(" ".join(["benches/run", *departures_from_full_run(arguments)]), environment.describe(requirements))
    path = command.new_results_file(work / "results")
    measurements = {name: measure for name, measure in MEASUREMENTS.items() if name in arguments.measure}
    for data in data_sets:
        result = SetResult(data.name, SETS[data.name].generated, data.distance)
        run.sets.append(result)
        journal = Journal(result, save=lambda: run.save(path))
        run_set(data, engine.Settings(), work, programs, arguments.peers, measurements, journal)
        print(report.section(result), end="\n\n", flush=True)
    print(report.provenance(run))
    return run


def redraw(paths: list[Path]) -> list[Run]:
    runs = report.latest_of_each_set([Run.load(path) for path in paths])
    for run in runs:
        print(*map(report.section, run.sets), report.provenance(run), sep="\n\n", end="\n\n")
    return runs


def main() -> None:
    arguments = parse_arguments()
    runs = redraw(arguments.redraw) if arguments.redraw else [measure(arguments)]
    if arguments.docs or not (arguments.redraw or departures_from_full_run(arguments)):
        report.write_docs(runs)
    command.finish(runs)


if __name__ == "__main__":
    main()
