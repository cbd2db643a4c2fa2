"""Long series. Queries come from their ends, which are never indexed."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from harness.sets import DEBS
from harness.sets.speech import recordings
from harness.vectors import Doubles

USUAL_SIZE = 1_000_000
SIZES = (USUAL_SIZE, 10 * USUAL_SIZE)
HELD_OUT = 1_000_000
NOISE = "Noise (generated)"
VALUES = SIZES[-1] + HELD_OUT


def speech(sets: Path) -> Doubles:
    return np.concatenate(list(recordings(sets / DEBS)))[:VALUES].astype(np.float64)


def noise(_: Path) -> Doubles:
    return np.random.default_rng(1).standard_normal(VALUES)


def walk(sets: Path) -> Doubles:
    return np.cumsum(noise(sets))


RECORDINGS: dict[str, Callable[[Path], Doubles]] = {
    "Speech": speech,
    "Walk (generated)": walk,
    NOISE: noise,
}
