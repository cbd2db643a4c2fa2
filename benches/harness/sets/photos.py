"""The photographs in Debian's wallpaper and OpenCV packages."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from harness.sets.debian import unpack

OPENCV = "opencv-python-headless==5.1.0.95"
PHOTO_PACKAGES = (
    "plasma-workspace-wallpapers",
    "mate-backgrounds",
    "ukui-wallpapers",
    "lomiri-wallpapers-16.04",
    "lomiri-wallpapers-20.04",
    "opencv-doc",
)
LONGEST_SIDE = 2560


def photos(debs: Path) -> Iterator[NDArray[np.uint8]]:
    return (image for _, image in photo_files(debs))


def photo_files(debs: Path) -> Iterator[tuple[Path, NDArray[np.uint8]]]:
    """Each distinct photograph once, with its pixels in BGR; the packages ship many in several sizes."""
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
            yield path, image
