"""A page whose parts need only the timing driver, and share a workshop."""

import argparse
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, Protocol, TypeVar

from threadpoolctl import threadpool_limits

from harness import REPOSITORY, command, engine, environment, packages
from harness.journal import Journal
from harness.page import Page
from harness.peers import PEERS
from harness.results import Run, SetResult
from harness.vectors import Distance


class Workshop(Protocol):
    @property
    def kernel_level(self) -> str: ...


@dataclass
class BaseWorkshop:
    """What a page gives its workshop, and the kernel level that the parts come to see."""

    driver: Path
    sets: Path
    scratch: Path
    # The most, in a trial.
    rows: int | None
    kernel_level: str = ""


Shared = TypeVar("Shared", bound=Workshop)


@dataclass(frozen=True)
class Part(Generic[Shared]):
    title: str
    measure: Callable[[Shared, SetResult], None]
    describe: Callable[[SetResult], Iterator[str]]
    peers: Sequence[str] = ()


@dataclass(frozen=True)
class DrivenPage(Generic[Shared]):
    name: str
    subject: str
    parts: Mapping[str, Part[Shared]]
    # Takes the driver, the folder of the sets, a scratch folder and the rows of a trial.
    workshop: Callable[[Path, Path, Path, int | None], Shared]
    distance: Distance
    least_rows: int

    @property
    def page(self) -> Page:
        return Page(self.name, REPOSITORY / f"docs/performance/{self.name}.md", list(self.parts), self.tables)

    def tables(self, results: Sequence[SetResult]) -> Iterator[str]:
        # The kernel level is noted last, so a part without one failed or was interrupted.
        complete = {result.name: result for result in results if result.kernel_level}
        for name, part in self.parts.items():
            if name in complete:
                yield f"### {part.title} (`{name}`)"
                yield from part.describe(complete[name])

    def parse_arguments(self) -> argparse.Namespace:
        parser = self.page.parser(
            f"Times {self.subject}, and rewrites {self.page.path.relative_to(REPOSITORY)} from the latest figures of "
            "each part. A run with --rows or another profile is a trial, and only prints."
        )
        option = parser.add_argument
        option("--driver", type=Path, metavar="FILE", help="a ready pivotry-bench, so that nothing is built")
        arguments = self.page.parse(parser)
        if arguments.rows is not None and arguments.rows < self.least_rows:
            parser.error(f"--rows must be at least {self.least_rows}")
        if arguments.driver and not arguments.driver.is_file():
            parser.error(f"no such driver: {arguments.driver}")
        return arguments

    def measure(self, arguments: argparse.Namespace, results_folder: Path) -> Iterator[Run]:
        work, names = arguments.work.resolve(), self.page.chosen(arguments)
        requirements = [PEERS[peer].requirement for name in names for peer in self.parts[name].peers]
        packages.install(requirements)
        driver = arguments.driver.resolve() if arguments.driver else engine.compile_programs(arguments.profile).driver

        run = Run(" ".join([self.page.command, *arguments.parts]), environment.describe(requirements))
        path = command.new_results_file(results_folder)
        # Scoring uses BLAS, whose idle threads would spin on into the next timed pass.
        with tempfile.TemporaryDirectory(prefix="scratch-", dir=work) as scratch, threadpool_limits(1):
            workshop = self.workshop(driver, work / "sets", Path(scratch), arguments.rows)
            for name in names:
                result = SetResult(name, generated=False, distance=self.distance)
                run.sets.append(result)
                with Journal(result, save=lambda: run.save(path)).step("measuring"):
                    self.parts[name].measure(workshop, result)
                    result.kernel_level = workshop.kernel_level
                yield run

    def main(self) -> None:
        self.page.run(self.parse_arguments(), self.measure)
