"""The pixels of Fashion-MNIST, by Zalando Research."""

import gzip
from pathlib import Path

import numpy as np

from harness.sets.debian import unpack
from harness.sets.layout import QUERY_COUNT, Split, as_floats

SIDE = 28


def read(debs: Path, kind: str, header_bytes: int) -> Split:
    folder = unpack(debs, "dataset-fashion-mnist") / "usr/share/datasets/fashion-mnist"
    files = (gzip.decompress((folder / f"{part}-{kind}-ubyte.gz").read_bytes()) for part in ("train", "t10k"))
    return Split(*(np.frombuffer(file, np.uint8, offset=header_bytes) for file in files))


def pictures(debs: Path) -> Split:
    return Split(*(pixels.reshape(-1, SIDE**2) for pixels in read(debs, "images-idx3", header_bytes=16)))


def all_labels(debs: Path) -> Split:
    return read(debs, "labels-idx1", header_bytes=8)


def make(debs: Path) -> Split:
    train, test = pictures(debs)
    return as_floats(train, test[:QUERY_COUNT])


def labels(debs: Path) -> Split:
    train, test = all_labels(debs)
    return Split(train, test[:QUERY_COUNT])
