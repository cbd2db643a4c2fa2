"""The nearest window by banded dynamic time warping, against the UCR Suite and dtaidistance."""

import importlib
from collections.abc import Iterator
from functools import partial

from numpy.lib.stride_tricks import sliding_window_view

from harness import packages
from harness.report import table
from harness.results import PIVOTRY, Entry, K, SetResult
from harness.series.recordings import NOISE, USUAL_SIZE
from harness.series.workshop import Window, Workshop, agreement_cell, ask_peer, time_cell
from harness.vectors import Doubles

UCR, DTAIDISTANCE = "ucrdtw==0.201", "dtaidistance==2.5.1"
BAND = 0.1
DISTANCE = f"dtw(band={BAND})"
LENGTH = 128
QUERIES = 3
TEN = "ten"


def ucr_search(series: Doubles, query: Doubles) -> list[Window]:
    return [Window(*importlib.import_module("_ucrdtw").ucrdtw(series, query, BAND, False))]


def normalised(rows: Doubles) -> Doubles:
    deviations = rows.std(axis=-1, keepdims=True)
    centred: Doubles = rows - rows.mean(axis=-1, keepdims=True)
    centred /= deviations + (deviations == 0)
    return centred


def dtaidistance_search(windows: Doubles, query: Doubles) -> list[Window]:
    search = importlib.import_module("dtaidistance.subsequence.subsequencesearch").subsequence_search
    # Its window counts the diagonal.
    options = {"window": int(BAND * len(query)) + 1}
    best = search(normalised(query), windows, options, use_c=True).best_match()
    return [Window(best.idx, best.distance)]


def measure(workshop: Workshop, result: SetResult) -> None:
    packages.install([DTAIDISTANCE, "setuptools", "wheel"])
    # Its build imports NumPy without declaring it.
    packages.install(["--no-build-isolation", UCR])
    for recording in workshop.recordings(DISTANCE):
        queries = recording.queries(QUERIES, LENGTH)
        ours, is_usual = recording.search(queries, 1), len(recording.values) <= USUAL_SIZE
        entries = {PIVOTRY: ours.entry(), TEN: recording.search(queries, K).entry()}
        if is_usual or recording.name != NOISE:
            entries[UCR] = ask_peer(partial(ucr_search, recording.values), queries).entry(ours)
        if is_usual:
            windows = normalised(sliding_window_view(recording.values, LENGTH))
            entries[DTAIDISTANCE] = ask_peer(partial(dtaidistance_search, windows), queries).entry(ours)
        result.entries[recording.label(LENGTH)] = entries


def describe(result: SetResult) -> Iterator[str]:
    def cells(label: str, entries: dict[str, Entry]) -> Iterator[str]:
        yield from (*label.split("|"), time_cell(entries[TEN]), time_cell(entries[PIVOTRY]))
        for peer in map(entries.get, (UCR, DTAIDISTANCE)):
            yield from (time_cell(peer, entries[PIVOTRY]), agreement_cell(peer)) if peer else ("", "")

    yield f"The nearest window, which is all that the peers find, as the mean of {QUERIES} queries."
    peers = (heading for peer in (UCR, DTAIDISTANCE) for heading in (peer.replace("==", " "), "Same"))
    headers = ("Series", "Values", "Query", f"{PIVOTRY}, {K} windows", PIVOTRY, *peers)
    yield table(headers, (list(cells(*case)) for case in result.entries.items()))
