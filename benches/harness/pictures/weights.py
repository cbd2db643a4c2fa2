"""Fits the weights of `image` on every second photograph, and tries them on the others."""

from collections.abc import Iterator

import msgspec
import numpy as np
from scipy.optimize import minimize
from scipy.special import logsumexp

from harness.hybrid.scores import cell, estimate
from harness.pictures.edits import COPIES
from harness.pictures.workshop import Workshop
from harness.report import table
from harness.results import Entry, SetResult
from harness.vectors import Doubles

TASKS = ("Copies found first", "Other halves found first")
FITTED, BUILT_IN = "Fitted", "Built in"
# Of the usual distance, for each descriptor. Two halves never share their layout, though two like pictures do.
LEAST_SHARE = 0.1


class Descriptor(msgspec.Struct):
    name: str
    width: int
    weight: float


class Described(msgspec.Struct):
    kernel_level: str
    descriptors: list[Descriptor]
    vectors: list[list[float]]


def distances(queries: Described, documents: Described) -> Doubles:
    """By query, document and descriptor, without the weights."""
    gaps = np.abs(np.array(queries.vectors)[:, None] - np.array(documents.vectors))
    starts = np.cumsum([0] + [each.width for each in queries.descriptors[:-1]])
    return np.asarray(np.add.reduceat(gaps, starts, axis=2) / [each.weight for each in queries.descriptors])


def fit(tasks: list[Doubles], usual: Doubles) -> Doubles:
    """The likeliest weights, if a query picks a document by the softmax of minus the distance. Tasks count equally."""

    def weights(shares: Doubles) -> Doubles:
        return np.asarray((shares * (1 - LEAST_SHARE * len(usual)) + LEAST_SHARE * shares.sum()) / usual)

    def loss(shares: Doubles) -> float:
        sums = (task @ weights(shares) for task in tasks)
        return float(sum(np.mean(np.diagonal(each, 0, 1, 2) + logsumexp(-each, axis=2)) for each in sums))

    return weights(minimize(loss, np.ones(len(usual)), bounds=[(0, None)] * len(usual)).x)


def measure(workshop: Workshop, result: SetResult) -> None:
    def described(files: list[str]) -> Described:
        return msgspec.json.decode(workshop.call("describe", *files), type=Described)

    originals = described(workshop.originals)
    left = described(workshop.edited("Left", lambda pixels, _: pixels[:, : pixels.shape[1] // 2]))
    right = described(workshop.edited("Right", lambda pixels, _: pixels[:, pixels.shape[1] // 2 :]))
    copies = np.stack([distances(described(workshop.edited(*each)), originals) for each in COPIES.items()])
    tasks = [copies, np.stack([distances(left, right), distances(right, left)])]
    result.objects, workshop.kernel_level = len(originals.vectors), originals.kernel_level

    names = [each.name for each in originals.descriptors]
    usual = distances(originals, originals)[::2, ::2].mean((0, 1))
    choices = {f"Only the {name}": row for name, row in zip(names, np.eye(len(names)), strict=True)}
    choices |= {"Equal shares": 1 / usual, FITTED: fit([task[:, ::2, ::2] for task in tasks], usual)}
    choices[BUILT_IN] = np.array([each.weight for each in originals.descriptors])
    entries = result.entries["weights"] = {}
    for choice, weights in choices.items():
        found = (((task @ weights).argmin(2) == np.arange(result.objects)).mean(0)[1::2] for task in tasks)
        scaled = weights if choice == BUILT_IN else weights / (weights @ usual)
        scores = dict(zip(TASKS, map(estimate, found), strict=True))
        entries[choice] = Entry(0, scores=scores, counts=dict(zip(names, scaled.tolist(), strict=True)))


def describe(result: SetResult) -> Iterator[str]:
    entries = result.entries["weights"]
    rows = (
        (name, *(f"{entries[each].counts[name]:.4f}" for each in (FITTED, BUILT_IN))) for name in entries[FITTED].counts
    )
    yield table(("Descriptor", FITTED, BUILT_IN), rows)
    yield f"Queries from the {result.objects // 2} photographs that the fit did not see, among all {result.objects}."
    yield table(("Weights", *TASKS), ((name, *map(cell, entry.scores.values())) for name, entry in entries.items()))
