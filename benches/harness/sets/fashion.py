"""The pixels of Fashion-MNIST, by Zalando Research."""

import gzip
from pathlib import Path

import numpy as np

from harness.sets.debian import unpack
from harness.sets.layout import QUERY_COUNT, Split, as_floats

HEADER_BYTES = 16
SIDE = 28


def make(debs: Path) -> Split:
    folder = unpack(debs, "dataset-fashion-mnist") / "usr/share/datasets/fashion-mnist"
    files = (gzip.decompress((folder / f"{part}-images-idx3-ubyte.gz").read_bytes()) for part in ("train", "t10k"))
    train, test = (np.frombuffer(file, np.uint8, offset=HEADER_BYTES).reshape(-1, SIDE**2) for file in files)
    return as_floats(train, test[:QUERY_COUNT])
