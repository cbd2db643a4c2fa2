"""SIFT descriptors of the photographs in Debian's wallpaper and OpenCV packages."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from harness.sets.debian import unpack
from harness.sets.layout import QUERY_COUNT, Split

PHOTO_PACKAGES = (
    "plasma-workspace-wallpapers",
    "mate-backgrounds",
    "ukui-wallpapers",
    "lomiri-wallpapers-16.04",
    "lomiri-wallpapers-20.04",
    "opencv-doc",
)
BASE_SIZE = 1_000_000
LONGEST_SIDE = 2560
QUERIES_PER_PHOTO = 400


def grey_photos(debs: Path) -> Iterator[NDArray[np.uint8]]:
    """Each distinct photograph once; the packages ship many in several sizes."""
    import cv2

    seen = set()
    for package in PHOTO_PACKAGES:
        for path in sorted(unpack(debs, package).rglob("*.jpg")):
            if path.is_symlink() or path.stat().st_size < 30_000 or "screenshot" in path.name:
                continue
            image = cv2.imread(str(path))
            if image is None or min(image.shape[:2]) < 256:
                continue
            thumbnail = cv2.resize(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY), (6, 6), interpolation=cv2.INTER_AREA)
            fingerprint = (thumbnail > thumbnail.mean()).tobytes()
            if fingerprint in seen:
                continue
            seen.add(fingerprint)
            scale = LONGEST_SIDE / max(image.shape[:2])
            if scale < 1:
                image = cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
            yield cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)


def make(debs: Path) -> Split:
    """Queries come from every twelfth photograph, which gives the base nothing."""
    import cv2

    detector = cv2.SIFT_create(nfeatures=40_000, contrastThreshold=0.01)
    found = (detector.detectAndCompute(photo, None)[1] for photo in grey_photos(debs))
    per_photo = [descriptors.astype(np.uint8) for descriptors in found if descriptors is not None]
    held_out = slice(5, None, 12)
    rng = np.random.default_rng(1)
    queries = np.vstack([rng.permutation(rows)[:QUERIES_PER_PHOTO] for rows in per_photo[held_out]])
    del per_photo[held_out]
    base = np.unique(np.vstack(per_photo), axis=0)
    return Split(rng.permutation(base)[:BASE_SIZE], rng.permutation(queries)[:QUERY_COUNT])
