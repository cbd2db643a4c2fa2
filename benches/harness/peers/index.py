"""What a peer's build gives the harness."""

import tempfile
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from harness.objects import Objects
from harness.results import K
from harness.timing import Answers

BEAMS = (10, 14, 20, 28, 40, 56, 80, 112, 160, 224, 320, 480, 720)
EXACT_SETTING = "exact"

# Takes the queries and k.
PeerSearch = Callable[[Objects, int], Answers]
# Searches in order of rising cost, by the description of their settings.
PeerSweep = dict[str, PeerSearch]


@dataclass(frozen=True)
class PeerIndex:
    sweeps: list[PeerSweep]
    # Given where the index's size is compared.
    save: Callable[[str], object] | None = None

    def saved_bytes(self, scratch: Path) -> int | None:
        if self.save is None:
            return None
        with tempfile.NamedTemporaryFile(dir=scratch) as file:
            self.save(file.name)
            return Path(file.name).stat().st_size


def widened(beam: int, k: int) -> int:
    """Beams suit the usual k. A larger one scales them, and a smaller one keeps as many places to spare."""
    return max(beam * k // K, beam + k - K, 1)


def sweep(search: Callable[..., Answers], knob: str, values: Iterable[int], **fixed: int) -> PeerSweep:
    settings = ({**fixed, knob: value} for value in values)
    return {" ".join(f"{name}={value}" for name, value in each.items()): partial(search, **each) for each in settings}
