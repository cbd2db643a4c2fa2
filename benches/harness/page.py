"""A page of benchmarks whose parts can be measured alone, each keeping the others' figures."""

import argparse
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from harness import command
from harness.report import provenance, rewrite_figures, saved_runs
from harness.results import Run, SetResult

# Takes the folder for its results, and gives the run so far after each part.
Measure = Callable[[argparse.Namespace, Path], Iterator[Run]]
Groups = Mapping[str, Collection[str]]


def offer_parts(parser: argparse.ArgumentParser, parts: Collection[str], groups: Groups) -> None:
    def known(word: str) -> str:
        if word not in {*parts, *groups}:
            raise argparse.ArgumentTypeError(f"no such part: {word}")
        return word

    choices = "; ".join(f"the group {group}: {' '.join(members)}" for group, members in groups.items())
    summary = f"in the order to run (default: all). Any of {choices or ' '.join(parts)}"
    parser.add_argument("parts", nargs="*", type=known, metavar="PART", help=summary)


def chosen_parts(arguments: argparse.Namespace, parts: Collection[str], groups: Groups) -> list[str]:
    return list(dict.fromkeys(name for word in arguments.parts or parts for name in groups.get(word, [word])))


@dataclass(frozen=True)
class Page:
    name: str
    path: Path
    parts: Sequence[str]
    tables: Callable[[Sequence[SetResult]], Iterator[str]]
    groups: Groups = field(default_factory=dict)

    @property
    def command(self) -> str:
        return f"benches/run {self.name}"

    def parser(self, description: str) -> argparse.ArgumentParser:
        parser = command.start(self.command, description)
        option = parser.add_argument
        offer_parts(parser, self.parts, self.groups)
        option("--rows", type=int, metavar="N", help="cut each set down to N objects")
        option("--redraw", action="store_true", help="rewrite the page from the saved figures, and measure nothing")
        return parser

    def parse(self, parser: argparse.ArgumentParser) -> argparse.Namespace:
        arguments = parser.parse_args()
        arguments.trial = bool(arguments.rows or arguments.profile != command.PROFILE)
        return arguments

    def chosen(self, arguments: argparse.Namespace) -> list[str]:
        return chosen_parts(arguments, self.parts, self.groups)

    def sections(self, results: Sequence[SetResult]) -> Iterator[str]:
        yield from self.tables(results)
        yield from (f"**Failed:** {result.name}, {failure}" for result in results for failure in result.failures)

    def figures(self, runs: Sequence[Run]) -> Iterator[str]:
        """No part may be in two of the runs."""
        results = [result for run in runs for result in run.sets]
        yield from self.sections(results)
        if missing := [name for name in self.parts if all(result.name != name for result in results)]:
            yield f"Not measured: {', '.join(missing) if results else 'any part'}."
        if runs:
            yield "### Runs"
            yield "A part's figures come from the last run that measured it."
            yield from map(provenance, runs)

    def redraw(self, results_folder: Path) -> list[str]:
        runs = saved_runs(results_folder)
        figures = list(self.figures(runs))
        rewrite_figures(self.path, figures)
        return figures

    def run(self, arguments: argparse.Namespace, measure: Measure) -> None:
        results = arguments.work / "results"
        if arguments.redraw:
            print(*self.redraw(results / self.name), sep="\n\n")
            return
        for run in measure(arguments, results / ("trials" if arguments.trial else self.name)):
            print(*self.sections(run.sets[-1:]), sep="\n\n", end="\n\n", flush=True)
            if not arguments.trial:
                self.redraw(results / self.name)
        command.finish([run])
