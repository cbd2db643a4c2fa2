"""The photographs, their edited copies and the driver. benches/src/pictures.rs defines the jobs and replies."""

import itertools
import os
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import msgspec
import numpy as np

from harness.driven import BaseWorkshop
from harness.engine import bytes_in
from harness.hybrid.scores import estimate
from harness.pictures.edits import Edit, Pixels
from harness.results import Entry
from harness.sets.photos import photo_files

FIRST, MRR = "Found first", "MRR@10"
IMAGE, SUB_IMAGE = "image", "sub-image"


class Item(msgspec.Struct):
    """A document or a query."""

    picture: str | None = None
    text: str | None = None
    text_weight: float | None = None


class Answer(msgspec.Struct):
    keys: list[int]
    scores: list[float]
    seconds: float


class Reply(msgspec.Struct):
    kernel_level: str
    decode_seconds: float
    index_seconds: float
    answers: list[Answer]
    index_bytes: int = 0


def judged(answers: Sequence[Answer]) -> Entry:
    """Each answer should start with the key that is its own place."""
    ranks = np.array([1 / (each.keys.index(key) + 1) if key in each.keys else 0 for key, each in enumerate(answers)])
    speed = len(answers) / sum(each.seconds for each in answers)
    return Entry(speed, scores={FIRST: estimate(ranks == 1), MRR: estimate(ranks)})


@dataclass
class Workshop(BaseWorkshop):
    copies: dict[str, list[str]] = field(default_factory=dict)

    @cached_property
    def photos(self) -> list[tuple[Path, Pixels]]:
        return list(itertools.islice(photo_files(self.sets / ".debs"), self.rows))

    @property
    def originals(self) -> list[str]:
        return [str(path) for path, _ in self.photos]

    def save(self, pixels: Pixels) -> str:
        import cv2

        with tempfile.NamedTemporaryFile(dir=self.scratch, suffix=".jpg", delete=False) as file:
            file.write(cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, 95])[1])
        return file.name

    def edited(self, name: str, edit: Edit) -> list[str]:
        """A file for each photograph."""
        if name not in self.copies:
            rng = np.random.default_rng(list(name.encode()))
            self.copies[name] = [self.save(edit(pixels, rng)) for _, pixels in self.photos]
        return self.copies[name]

    def call(self, *arguments: str | Path) -> bytes:
        return subprocess.check_output([self.driver, *arguments], env={**os.environ, "RAYON_NUM_THREADS": "1"})

    def run(self, recipe: str, documents: Sequence[Item], queries: Sequence[Item] = ()) -> Reply:
        with tempfile.TemporaryDirectory(dir=self.scratch) as name:
            index, job = Path(name, "index"), Path(name, "job.json")
            job.write_bytes(msgspec.json.encode({"recipe": recipe, "documents": documents, "queries": queries}))
            reply = msgspec.json.decode(self.call("pictures", index, job), type=Reply)
            reply.index_bytes, self.kernel_level = bytes_in(index), reply.kernel_level
        return reply

    def ask(self, recipe: str, documents: list[Item], cases: Mapping[str, list[Item]]) -> dict[str, list[Answer]]:
        answers = iter(self.run(recipe, documents, [query for case in cases.values() for query in case]).answers)
        return {name: list(itertools.islice(answers, len(case))) for name, case in cases.items()}
