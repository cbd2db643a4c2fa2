"""What the parts of one size share: sets of that size, and an index of documents beside its scan."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from harness import extension, sets
from harness.engine import Programs, seconds_to_run
from harness.journal import Journal
from harness.objects import FIELD
from harness.results import PIVOTRY
from harness.sets import generated, sift
from harness.sets.layout import QUERY_COUNT, DataSet
from harness.wide.cells import SCAN, Cell, within

SIZES = (1000, 100_000, 1_000_000)
VOCABULARY, WORDS_IN_TEXT, WORDS_IN_QUERY = 50_000, 8, 3
GROUP_SIZE = 10


def texts(count: int, length: int) -> list[str]:
    numbers = generated.zipf(np.random.default_rng(length), VOCABULARY, (count, length))
    return [" ".join(["w%d"] * length) % tuple(row) for row in numbers.tolist()]


@dataclass(frozen=True)
class Documents:
    """Descriptors with generated fields."""

    data: DataSet
    # Pivotry's and the scan's.
    indexes: dict[str, Path]
    adding: Cell


@dataclass
class Workshop:
    programs: Programs
    sets: Path
    scratch: Path
    size: int
    # The most that a build or a command may take.
    cap_seconds: float

    def data(self, name: str, whole_size: int = SIZES[-1]) -> DataSet:
        data = sets.prepare(name, self.sets)
        data.has_truth = False
        return data if self.size == whole_size else sets.cut_down(data, self.size, QUERY_COUNT)

    def run(self, *arguments: object) -> None:
        seconds_to_run(self.programs.command, *map(str, arguments))

    @cached_property
    def kernel_level(self) -> str:
        return str(self.pivotry.kernel_level())

    @cached_property
    def pivotry(self) -> Any:  # noqa: ANN401
        return extension.load(self.programs.driver, self.scratch.parent)

    @cached_property
    def texts(self) -> list[str]:
        return texts(self.size, WORDS_IN_TEXT)

    @cached_property
    def documents(self) -> Documents:
        data, records = self.data("sift"), self.scratch / "records.jsonl"
        shares = np.random.default_rng(9).random(self.size).round(7).tolist()
        directions = sift.quarter_counts(data.base).sum(1).argmax(1).tolist()
        lines = [
            {"id": key, "text": text, "share": share, "group": key // GROUP_SIZE, "direction": direction}
            for key, (text, share, direction) in enumerate(zip(self.texts, shares, directions, strict=True))
        ]
        records.write_bytes(msgspec.json.Encoder().encode_lines(lines))
        indexes, adding = {name: self.scratch / name for name in (PIVOTRY, SCAN)}, {}
        for name, distance in (PIVOTRY, "l2"), (SCAN, "l2:scan"):
            fields = ("--key=id", f"--attach={FIELD}={data.base_file}", f"--similar={FIELD}={distance}")
            add = partial(self.run, "add", indexes[name], records, *fields, "--field=text=text")
            adding[name] = within(10 * self.cap_seconds, add)
        # Otherwise the kernel would write the files out during some timed pass.
        os.sync()
        return Documents(data, indexes, adding)


@dataclass(frozen=True)
class Part:
    measure: Callable[[Workshop, Journal], None]
    peer: str | None = None
    most_objects: int = SIZES[-1]
