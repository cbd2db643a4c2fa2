"""Objects of every kind, in the files that `pivotry add` reads."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Literal, TypeAlias

import numpy as np
import scipy.sparse

# An object a row: a matrix, a SciPy CSR matrix, or a one-dimensional array of strings or JSON values.
Objects: TypeAlias = Any
Suffix = Literal[".npy", ".npz", ".txt", ".jsonl"]

# The similarity field of every index, and of the records in a .jsonl file.
FIELD = "v"


def column(values: Iterable[object]) -> Objects:
    """Lets strings and JSON values be indexed as the rows of a matrix are."""
    return np.fromiter(values, object)


def load(path: Path) -> Objects:
    match path.suffix:
        case ".npy":
            return np.load(path)
        case ".npz":
            return scipy.sparse.load_npz(path).sorted_indices()
    lines = path.read_text("utf-8").splitlines()
    return column(lines if path.suffix == ".txt" else (json.loads(line)[FIELD] for line in lines))


def save(path: Path, objects: Objects) -> None:
    match path.suffix:
        case ".npy":
            np.save(path, objects)
        case ".npz":
            scipy.sparse.save_npz(path, objects)
        case ".txt":
            path.write_text("".join(f"{text}\n" for text in objects), "utf-8")
        case _:
            path.write_text("".join(json.dumps({FIELD: value}) + "\n" for value in objects), "utf-8")


def json_values(objects: Objects) -> list[object]:
    if scipy.sparse.issparse(objects):
        return [{"indices": row.indices.tolist(), "values": row.data.tolist()} for row in objects]
    return list(objects.tolist())
