import itertools
import os
from pathlib import Path

import numpy as np
import pytest

import pivotry


@pytest.fixture
def create(tmp_path):
    """Creates an index in a new folder."""
    numbers = itertools.count()
    return lambda **settings: pivotry.Index.create(tmp_path / f"index{next(numbers)}", **settings)


@pytest.fixture
def rng():
    return np.random.default_rng(7)


@pytest.fixture
def shop(create):
    index = create(key="sku", similar={"embedding": "cosine", "name": "levenshtein"})
    index.add(
        [
            {"sku": "A", "name": "blue kettle", "brand": "acme", "price": 30, "embedding": [0.9, 0.1, 0.0]},
            {"sku": "B", "name": "wool socks", "brand": "knit", "price": 8, "embedding": [0.0, 0.2, 0.8]},
            {"sku": "C", "name": "steel kettle", "brand": "acme", "price": 55, "embedding": [0.7, 0.6, 0.0]},
            {"sku": "D", "name": "blue socks", "brand": "knit", "price": 9.5, "embedding": [0.1, 0.1, 0.9]},
        ]
    )
    return index


@pytest.fixture(autouse=True)
def same_package_in_children(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path(pivotry.__file__).parents[1]), prepend=os.pathsep)
