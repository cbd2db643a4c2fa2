"""SIFT descriptors of photographs, and smaller objects of other kinds that are made from them."""

from pathlib import Path

import numpy as np

from harness.objects import Objects, column
from harness.sets.layout import Split, as_floats, split_by_source
from harness.sets.photos import photos

BASE_SIZE = 1_000_000
DIRECTIONS = 8


def make(debs: Path) -> Split:
    import cv2

    detector = cv2.SIFT_create(nfeatures=40_000, contrastThreshold=0.01)
    found = (detector.detectAndCompute(cv2.cvtColor(photo, cv2.COLOR_BGR2GRAY), None)[1] for photo in photos(debs))
    per_photo = [descriptors.astype(np.uint8) for descriptors in found if descriptors is not None]
    return as_floats(*split_by_source(per_photo, BASE_SIZE))


def quarter_counts(descriptors: Objects) -> Objects:
    """The gradients of each quarter of a patch, by direction. No bin is empty."""
    return descriptors.reshape(-1, 2, 2, 2, 2, DIRECTIONS).sum((2, 4)).reshape(-1, 4, DIRECTIONS) + 1


def quarters(split: Split) -> Split:
    counts = (quarter_counts(rows).reshape(len(rows), -1) for rows in split)
    return Split(*(rows / rows.sum(1, keepdims=True) for rows in counts))


def bits(split: Split) -> Split:
    means = split.base.mean(0)
    return Split(*(np.packbits(rows > means, axis=1) for rows in split))


def mean_gradients(counts: Objects) -> Objects:
    angles = 2 * np.pi * np.arange(DIRECTIONS) / DIRECTIONS
    return (counts @ np.column_stack([np.cos(angles), np.sin(angles)]) / counts.sum(2, keepdims=True)).round(3)


def point_sets(split: Split) -> Split:
    return Split(*(column(mean_gradients(quarter_counts(rows)).tolist()) for rows in split))


def signatures(split: Split) -> Split:
    def weighted(counts: Objects) -> Objects:
        shares = (counts.sum(2, np.float64) / counts.sum((1, 2))[:, None]).round(3)
        pairs = zip(mean_gradients(counts).tolist(), shares.tolist(), strict=True)
        return column({"points": points, "weights": weights} for points, weights in pairs)

    return Split(*(weighted(quarter_counts(rows)) for rows in split))
