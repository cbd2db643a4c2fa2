"""SIFT descriptors of photographs."""

from pathlib import Path

import numpy as np

from harness.sets.layout import Split, as_floats
from harness.sets.photos import photos, split_by_photo

BASE_SIZE = 1_000_000


def make(debs: Path) -> Split:
    import cv2

    detector = cv2.SIFT_create(nfeatures=40_000, contrastThreshold=0.01)
    found = (detector.detectAndCompute(cv2.cvtColor(photo, cv2.COLOR_BGR2GRAY), None)[1] for photo in photos(debs))
    per_photo = [descriptors.astype(np.uint8) for descriptors in found if descriptors is not None]
    return as_floats(*split_by_photo(per_photo, BASE_SIZE))
