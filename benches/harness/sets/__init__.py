"""The data sets: what each one is, and how it gets into the work folder."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from harness import log, packages
from harness.sets import fashion, generated, minilm, sift
from harness.sets.layout import DataSet, Split
from harness.vectors import Distance


@dataclass(frozen=True)
class Recipe:
    distance: Distance
    # Takes the folder in which Debian packages are unpacked.
    make: Callable[[Path], Split]
    requirements: tuple[str, ...] = ()
    generated: bool = False


def seeded(distance: Distance, generate: Callable[[np.random.Generator], Split], seed: int) -> Recipe:
    return Recipe(distance, lambda _: generate(np.random.default_rng(seed)), generated=True)


# A cosine set holds unit vectors, so a peer may rank it by dot product or by l2.
SETS = {
    "sift": Recipe("l2", sift.make, ("opencv-python-headless==5.1.0.95",)),
    "minilm": Recipe("cosine", minilm.make, ("huggingface_hub==2.9.0", "onnxruntime==1.32.0", "tokenizers==0.23.3")),
    "fashion": Recipe("l2", fashion.make),
    "weak": seeded("l2", generated.weak, seed=1),
    "uneven": seeded("l2", generated.uneven, seed=2),
    "dot": seeded("dot", generated.dot, seed=3),
    "smoke": seeded("l2", generated.smoke, seed=4),
}
DEFAULT_SETS = [name for name, recipe in SETS.items() if not recipe.generated]


def prepare(name: str, sets_folder: Path) -> DataSet:
    """Builds the set unless it is already there."""
    recipe = SETS[name]
    data = DataSet(sets_folder / name, recipe.distance)
    if not data.is_complete():
        log.info("%s: making the set", name)
        packages.install(recipe.requirements)
        data.save(recipe.make(sets_folder / ".debs"))
    return data
