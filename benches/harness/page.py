"""A page of benchmarks whose parts can be measured alone, each keeping the others' figures."""

import argparse
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from harness import command
from harness.report import latest_of_each_set, provenance, rewrite_figures
from harness.results import Run, SetResult

# Takes the folder for its results, and gives the run so far after each part.
Measure = Callable[[argparse.Namespace, Path], Iterator[Run]]


@dataclass(frozen=True)
class Page:
    name: str
    path: Path
    parts: Sequence[str]
    tables: Callable[[Sequence[SetResult]], Iterator[str]]
    groups: Mapping[str, Collection[str]] = field(default_factory=dict)

    @property
    def command(self) -> str:
        return f"benches/run {self.name}"

    def parser(self, description: str) -> argparse.ArgumentParser:
        parser = command.start(self.command, description)
        option = parser.add_argument
        groups = "; ".join(f"the group {group}: {' '.join(parts)}" for group, parts in self.groups.items())
        choices = groups or " ".join(self.parts)
        option("parts", nargs="*", metavar="PART", help=f"in the order to run (default: all). Any of {choices}")
        option("--rows", type=int, metavar="N", help="cut each set down to N objects")
        option("--redraw", action="store_true", help="rewrite the page from the saved figures, and measure nothing")
        return parser

    def parse(self, parser: argparse.ArgumentParser) -> argparse.Namespace:
        arguments = parser.parse_args()
        if unknown := set(arguments.parts) - {*self.parts, *self.groups}:
            parser.error(f"no such part: {' '.join(sorted(unknown))}")
        arguments.trial = bool(arguments.rows or arguments.profile != command.PROFILE)
        return arguments

    def chosen(self, arguments: argparse.Namespace) -> list[str]:
        words = arguments.parts or self.parts
        return list(dict.fromkeys(name for word in words for name in self.groups.get(word, [word])))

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
        runs = latest_of_each_set([Run.load(path) for path in sorted(results_folder.glob("*.json"))])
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
