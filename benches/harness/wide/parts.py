"""The parts, in the order to run. Each is measured at each size."""

from collections.abc import Iterable, Iterator, Mapping

from harness.results import Run, SetResult
from harness.wide import commands, interfaces, kinds, memory
from harness.wide.spaces import METHODS, SPACES
from harness.wide.workshop import SIZES, Part

DOCUMENTS = {
    "kinds": Part(kinds.measure),
    "interfaces": Part(interfaces.measure),
    "memory": Part(memory.measure),
    "commands": Part(commands.measure),
}
PARTS = DOCUMENTS | {name: space.part for name, space in (SPACES | METHODS).items()}
GROUPS = {"documents": list(DOCUMENTS), "spaces": list(SPACES), "methods": list(METHODS)}

# By name.
Results = Mapping[str, SetResult]


def result_name(part: str, size: int) -> str:
    return f"{part} at {size:,}"


def by_name(runs: Iterable[Run]) -> dict[str, SetResult]:
    return {result.name: result for run in runs for result in run.sets}


def sizes_of(part: str, results: Results) -> Iterator[SetResult]:
    return filter(None, (results.get(result_name(part, size)) for size in SIZES))
