"""Colour histograms of patches of photographs, and the distances between their bins."""

from pathlib import Path

import numpy as np

from harness.sets.layout import Split, as_floats, split_by_source
from harness.sets.photos import photos
from harness.vectors import Doubles

# Levels of hue, saturation and value.
LEVELS = (8, 4, 4)
COARSE_LEVELS = (4, 2, 2)
BASE_SIZE = 500_000
PATCH_SIDE = 96
PIXELS_PER_PATCH_TAKEN = 200
MOST_PATCHES_PER_PHOTO = 8000
LEAST_FILLED_BINS = 8
# Added to every count, so that no bin is empty.
SMOOTHING = 0.1


def make(debs: Path) -> Split:
    import cv2

    rng = np.random.default_rng(2)
    per_photo = []
    for photo in photos(debs):
        levels = cv2.cvtColor(photo, cv2.COLOR_BGR2HSV_FULL) // (256 // np.array(LEVELS)).astype(np.uint8)
        bins = np.asarray(np.ravel_multi_index(tuple(np.moveaxis(levels, 2, 0)), LEVELS))
        count = min(bins.size // PIXELS_PER_PATCH_TAKEN, MOST_PATCHES_PER_PHOTO)
        tops, lefts = (rng.integers(0, side - PATCH_SIDE, count) for side in bins.shape)
        patches = (bins[y : y + PATCH_SIDE, x : x + PATCH_SIDE] for y, x in zip(tops, lefts, strict=True))
        counts = np.array([np.bincount(patch.ravel(), minlength=np.prod(LEVELS)) for patch in patches], np.uint16)
        per_photo.append(counts[np.count_nonzero(counts, axis=1) >= LEAST_FILLED_BINS])
    smoothed = (counts + SMOOTHING for counts in split_by_source(per_photo, BASE_SIZE))
    return as_floats(*(counts / counts.sum(1, keepdims=True) for counts in smoothed))


def coarsened(split: Split) -> Split:
    """Joins each two levels of hue, of saturation and of value."""
    hues, saturations, values = COARSE_LEVELS
    joined = (rows.reshape(-1, hues, 2, saturations, 2, values, 2).sum((2, 4, 6)) for rows in split)
    return Split(*(rows.reshape(len(rows), -1) for rows in joined))


def bin_distances(levels: tuple[int, int, int]) -> Doubles:
    """Between the centres of the bins, in the cylinder of hue, saturation and value."""
    hue, saturation, value = (np.indices(levels).reshape(3, -1) + 0.5) / np.array(levels)[:, None]
    angle = 2 * np.pi * hue
    centres = np.column_stack([saturation * np.cos(angle), saturation * np.sin(angle), value])
    return np.asarray(np.linalg.norm(centres[:, None] - centres, axis=2))


def bin_similarities(levels: tuple[int, int, int]) -> Doubles:
    """Positive definite, as the quadratic form needs."""
    return np.exp(-2 * bin_distances(levels))
