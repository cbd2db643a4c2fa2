"""LanceDB with a vector index, a full-text index and scalar indexes. It picks its own threads."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from harness.hybrid.selective import kept
from harness.peers.dense import arrow_rows
from harness.results import K
from harness.sets.definitions import Record
from harness.timing import Answers
from harness.vectors import Vectors

TABLE = "records"
STORED = ["id", *Record.__struct_fields__]
# Of the search among its partitions. The default is 0.5.
EFFORTS = (0.25, 0.5, 0.75, 0.9, 1.0)


def build(base: Vectors, records: Sequence[Record], path: str) -> None:
    import lancedb
    from lancedb.index import FTS, Bitmap, IvfSq

    rows: Any = arrow_rows(base)
    for name in Record.__struct_fields__:
        rows = rows.append_column(name, [[getattr(record, name) for record in records]])
    table = lancedb.connect(path).create_table(TABLE, rows, mode="overwrite")
    table.create_index("vector", config=IvfSq(distance_type="cosine"))
    table.create_index("text", config=FTS())
    for name in ("source", "topic"):
        table.create_index(name, config=Bitmap())


class Lance:
    def __init__(self, base: Vectors, records: Sequence[Record], folder: Path) -> None:
        # Or it would spend time on two warnings for each search, about the columns that it adds to those selected.
        os.environ.setdefault("LANCEDB_LOG", "error")
        import lancedb

        path = kept(folder / "lancedb", lambda path: build(base, records, path))
        self.table = lancedb.connect(path).open_table(TABLE)

    @staticmethod
    def keys(query: Any, condition: str, effort: float, columns: list[str]) -> Any:  # noqa: ANN401
        query = query.distance_type("cosine").search_effort(effort).where(condition, prefilter=True)
        return np.asarray(query.select(columns).limit(K).to_arrow()["id"])

    def nearest(self, vectors: Vectors, condition: str, effort: float) -> Answers:
        return [self.keys(self.table.search(vector), condition, effort, ["id", "_distance"]) for vector in vectors]

    def hybrid(self, texts: Sequence[str], vectors: Vectors, condition: str, effort: float) -> Answers:
        """Its default fusion is by reciprocal rank."""
        pairs = zip(texts, vectors, strict=True)
        queries = (self.table.search(query_type="hybrid").vector(vector).text(text) for text, vector in pairs)
        return [self.keys(query, condition, effort, STORED) for query in queries]
