"""What the parts share: an index of each set, and timed runs of the command."""

import subprocess
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from harness import sets
from harness.driven import BaseWorkshop
from harness.engine import CommandLine, Programs, Settings, open_api
from harness.results import Entry
from harness.sets.layout import DataSet
from harness.timing import timed

SECONDS, PEAK_BYTES, BUILD_SECONDS = "seconds", "peak bytes", "build seconds"
# A run that takes less than this is repeated, and the fastest counts.
BRIEF_SECONDS, ROUNDS = 5, 3


class Pair(msgspec.Struct, gc=False):
    left: int
    right: int


@dataclass(frozen=True)
class Outcome:
    """Of a whole process, which wrote its answer to a file."""

    seconds: float
    peak_bytes: int
    output: bytes

    def lines(self, kind: type = dict) -> list[Any]:
        return msgspec.json.Decoder(kind).decode_lines(self.output)

    def pairs(self) -> NDArray[np.int64]:
        return np.array([(pair.left, pair.right) for pair in self.lines(Pair)], np.int64).reshape(-1, 2)

    def entry(self, count: int, /, **counts: float) -> Entry:
        return timed_entry(count, self.seconds, **{PEAK_BYTES: self.peak_bytes}, **counts)


def timed_entry(count: int, seconds: float, setting: str = "", /, **counts: float) -> Entry:
    return Entry(count / seconds, setting, counts={SECONDS: seconds, **counts})


def sample_rows(size: int, count: int) -> NDArray[np.int64]:
    return np.random.default_rng(0).permutation(size)[:count]


@dataclass(frozen=True)
class Built:
    data: DataSet
    index: Path
    seconds: float


@dataclass
class Workshop(BaseWorkshop):
    indexes: dict[str, Built] = field(default_factory=dict)

    @property
    def programs(self) -> Programs:
        return Programs(self.driver.with_name("pivotry"), self.driver)

    def built(self, name: str) -> Built:
        if name not in self.indexes:
            data, folder = sets.prepare(name, self.sets), self.scratch / name
            data = sets.cut_down(data, self.rows) if self.rows else data
            folder.mkdir()
            line = CommandLine(self.programs, data, Settings(), folder)
            self.indexes[name] = Built(data, line.index, line.add().seconds)
            with open_api(line) as api:
                self.kernel_level = api.driver.kernel_level
        return self.indexes[name]

    def run(self, *arguments: object) -> Outcome:
        peak_kib, output = self.scratch / "peak-memory", self.scratch / "output"
        words = list(map(str, ["time", "--format=%M", "--output", peak_kib, self.programs.command, *arguments]))
        with output.open("wb") as file:
            _, seconds = timed(lambda: subprocess.run(words, stdout=file, check=True))
        return Outcome(seconds, 1024 * int(peak_kib.read_text()), output.read_bytes())

    def fastest(self, *arguments: object) -> Outcome:
        first = self.run(*arguments)
        others = (self.run(*arguments) for _ in range(ROUNDS - 1 if first.seconds < BRIEF_SECONDS else 0))
        return min([first, *others], key=lambda outcome: outcome.seconds)
