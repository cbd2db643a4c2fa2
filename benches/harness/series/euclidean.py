"""The ten nearest windows by z-normalised Euclidean distance, against STUMPY."""

import importlib
import os
from collections.abc import Callable, Iterator

import numpy as np

from harness import packages
from harness.report import table
from harness.results import PIVOTRY, Entry, K, SetResult
from harness.series.workshop import Window, Workshop, agreement_cell, ask_peer, time_cell
from harness.vectors import Doubles

STUMPY = "stumpy==1.14.1"
LENGTHS = (128, 1024)
QUERIES = 5
ADDING = "adding"


def stumpy_search(series: Doubles, length: int) -> Callable[[Doubles], list[Window]]:
    """What does not depend on the query is done here, outside the timing."""
    stumpy = importlib.import_module("stumpy")
    # It leaves out the offsets within ceil(length / this) of a match.
    stumpy.config.STUMPY_EXCL_ZONE_DENOM = length / (length - 1.5)
    _, means, deviations, constant = stumpy.core.preprocess(series, length)

    def search(query: Doubles) -> list[Window]:
        known = {"M_T": means, "Σ_T": deviations, "T_subseq_isconstant": constant}
        matches = stumpy.match(query, series, max_distance=np.inf, max_matches=K, **known)
        return [Window(int(offset), float(distance)) for distance, offset in matches]

    return search


def measure(workshop: Workshop, result: SetResult) -> None:
    packages.install([STUMPY])
    os.environ["NUMBA_NUM_THREADS"] = "1"
    # Numba compiles on first use.
    ramp = np.sqrt(np.arange(1000.0))
    stumpy_search(ramp, LENGTHS[0])(ramp[: LENGTHS[0]])
    for recording in workshop.recordings("z-euclidean"):
        for length in LENGTHS:
            queries = recording.queries(QUERIES, length)
            ours, theirs = recording.search(queries, K), ask_peer(stumpy_search(recording.values, length), queries)
            entries = {PIVOTRY: ours.entry(), STUMPY: theirs.entry(ours), ADDING: Entry(1 / recording.add_seconds)}
            result.entries[recording.label(length)] = entries


def describe(result: SetResult) -> Iterator[str]:
    def cells(label: str, entries: dict[str, Entry]) -> list[str]:
        ours, theirs = entries[PIVOTRY], entries[STUMPY]
        times = [time_cell(entries[ADDING]), time_cell(ours), time_cell(theirs, ours)]
        return [*label.split("|"), *times, agreement_cell(theirs)]

    yield f"The {K} nearest windows that do not overlap, as the mean of {QUERIES} queries."
    headers = ("Series", "Values", "Query", "`add`", PIVOTRY, STUMPY.replace("==", " "), "Same offsets and distances")
    yield table(headers, (cells(*case) for case in result.entries.items()))
