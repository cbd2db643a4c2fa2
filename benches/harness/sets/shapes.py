"""Sets of points and signatures from Fashion-MNIST's pictures, and syntax trees from Python's standard library."""

import ast
import sysconfig
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from harness.objects import Objects, column
from harness.sets.fashion import SIDE
from harness.sets.layout import QUERY_COUNT, Split

CELLS_PER_SIDE = 4
CELL_SIDE = SIDE // CELLS_PER_SIDE
LEAST_BRIGHTNESS = 0.02
TREE_NODES = range(4, 21)
NOT_STANDARD = {"site-packages", "dist-packages", "test", "tests"}


def lit_cells(pictures: Objects) -> Iterator[dict[str, object]]:
    """A point for each lit cell of a grid: its centre of light, in cells, and its brightness, which is its weight."""
    cells = pictures.reshape(-1, CELLS_PER_SIDE, CELL_SIDE, CELLS_PER_SIDE, CELL_SIDE) / np.float32(255)
    places = ((np.arange(SIDE) + 0.5) / CELL_SIDE).reshape(CELLS_PER_SIDE, CELL_SIDE)
    light = np.maximum(cells.sum((2, 4), np.float64), 1e-9)
    x = np.einsum("nrcx,cx->nrc", cells.sum(2), places) / light
    y = np.einsum("nryc,ry->nrc", cells.sum(4), places) / light
    for picture in np.stack([x, y, light / CELL_SIDE**2], axis=3).reshape(len(cells), -1, 3):
        lit = picture[picture[:, 2] >= LEAST_BRIGHTNESS]
        yield {"points": lit.round(3).tolist(), "weights": (lit[:, 2] / lit[:, 2].sum()).round(4).tolist()}


def signatures(fashion: Split) -> Split:
    """Mirror images double the base."""
    pictures = fashion.base.reshape(-1, SIDE, SIDE)
    return Split(column(lit_cells(np.vstack([pictures, pictures[:, :, ::-1]]))), column(lit_cells(fashion.queries)))


def point_sets(signatures: Split) -> Split:
    return Split(*(column(signature["points"] for signature in part) for part in signatures))


def bracketed(node: ast.AST, subtrees: list[str]) -> str:
    """The tree as {a{b}{c}}, labelled by identifiers or else by kinds of node. Collects the subtrees on the way."""
    name = next((name for field in ("id", "attr", "arg", "name") if (name := getattr(node, field, None))), None)
    children = (child for child in ast.iter_child_nodes(node) if not isinstance(child, ast.expr_context))
    label = name if isinstance(name, str) else type(node).__name__
    tree = "{" + label + "".join(bracketed(child, subtrees) for child in children) + "}"
    if tree.count("{") in TREE_NODES:
        subtrees.append(tree)
    return tree


def distinct_subtrees(files: Iterable[Path]) -> list[str]:
    subtrees: list[str] = []
    for file in files:
        bracketed(ast.parse(file.read_bytes()), subtrees)
    return list(dict.fromkeys(subtrees))


def trees(_debs: Path) -> Split:
    """Queries come from every fortieth file, which gives the base nothing."""
    library = Path(sysconfig.get_path("stdlib"))
    files = sorted(file for file in library.rglob("*.py") if NOT_STANDARD.isdisjoint(file.relative_to(library).parts))
    queries = column(distinct_subtrees(files[::40]))
    del files[::40]
    return Split(column(distinct_subtrees(files)), np.random.default_rng(6).permutation(queries)[:QUERY_COUNT])
