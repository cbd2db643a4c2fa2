"""What happens to a picture on its way to a query."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

Pixels = NDArray[np.uint8]
Edit = Callable[[Pixels, np.random.Generator], Pixels]


def clipped(values: NDArray[Any]) -> Pixels:
    return values.round().clip(0, 255).astype(np.uint8)


def resized(pixels: Pixels, longest_side: int) -> Pixels:
    import cv2

    scale = longest_side / max(pixels.shape[:2])
    return np.asarray(cv2.resize(pixels, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA))


def halved(pixels: Pixels) -> Pixels:
    return resized(pixels, max(pixels.shape[:2]) // 2)


def recompressed(pixels: Pixels, quality: int) -> Pixels:
    import cv2

    return np.asarray(
        cv2.imdecode(cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, quality])[1], cv2.IMREAD_COLOR)
    )


def brightened(pixels: Pixels, gain: float, offset: float = 0) -> Pixels:
    return clipped(np.arange(256) * gain + offset)[pixels]


def turned(pixels: Pixels, degrees: float, scale: float = 1) -> Pixels:
    import cv2

    height, width = pixels.shape[:2]
    matrix = cv2.getRotationMatrix2D((width / 2, height / 2), degrees, scale)
    return np.asarray(cv2.warpAffine(pixels, matrix, (width, height), borderMode=cv2.BORDER_REPLICATE))


def cropped(pixels: Pixels, rng: np.random.Generator, side_share: float = 1 / 2) -> Pixels:
    """At a random place."""
    height, width = (int(side * side_share) for side in pixels.shape[:2])
    top, left = rng.integers(pixels.shape[0] - height + 1), rng.integers(pixels.shape[1] - width + 1)
    return pixels[top : top + height, left : left + width]


COPIES: dict[str, Edit] = {
    "Half the size": lambda pixels, _: halved(pixels),
    "200 pixels long": lambda pixels, _: resized(pixels, 200),
    "JPEG quality 30": lambda pixels, _: recompressed(pixels, 30),
    "20% brighter": lambda pixels, _: brightened(pixels, 1.2),
    "25 levels brighter": lambda pixels, _: brightened(pixels, 1, 25),
    "Half the size, 20% brighter, quality 50": lambda pixels, _: recompressed(brightened(halved(pixels), 1.2), 50),
}
CROPS: dict[str, Edit] = {
    "A quarter of the area": cropped,
    "A quarter, 400 pixels long, quality 75": lambda pixels, rng: recompressed(resized(cropped(pixels, rng), 400), 75),
    "A quarter, turned by 10°, 20% brighter": lambda pixels, rng: brightened(turned(cropped(pixels, rng), 10), 1.2),
    "A ninth of the area": lambda pixels, rng: cropped(pixels, rng, 1 / 3),
}
