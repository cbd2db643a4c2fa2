"""Results as tables."""

import importlib
import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from numpy.typing import NDArray

MEASURES = ("key", "distance", "score")


@dataclass(frozen=True, eq=False)
class Pairs:
    """The result of a join: three arrays of one length. It iterates as (left, right, distance)."""

    left: "NDArray[Any]"
    right: "NDArray[Any]"
    distances: "NDArray[Any]"

    def __len__(self) -> int:
        return len(self.distances)

    def __iter__(self) -> Iterator[tuple[Any, Any, float]]:
        return zip(self.left.tolist(), self.right.tolist(), self.distances.tolist(), strict=True)

    def to_arrow(self) -> Any:
        """A pyarrow table with the columns left, right and distance."""
        return self._table("pyarrow")

    def to_pandas(self) -> Any:
        """The same as a pandas frame."""
        return self._table("pandas")

    def to_polars(self) -> Any:
        """The same as a Polars frame."""
        return self._table("polars")

    def _table(self, library: str) -> Any:
        left, right = (keys.tolist() if keys.dtype == object else keys for keys in (self.left, self.right))
        return _table({"left": left, "right": right, "distance": self.distances}, library)


def of_hits(hits: list[dict[str, Any]], library: str) -> Any:
    """A field that has the name of one of the hits' own columns gets `fields.` before it."""
    own = [*MEASURES, *(name for name in ("object", "offset") if any(name in hit for hit in hits))]
    columns = {name: [hit.get(name) for hit in hits] for name in own}
    for name in dict.fromkeys(name for hit in hits for name in hit["fields"]):
        columns[f"fields.{name}" if name in own else name] = [hit["fields"].get(name) for hit in hits]
    return _table(columns, library)


def _table(columns: dict[str, Any], library: str) -> Any:
    """A column that no one type holds stays as Python's objects in pandas, and is JSON text elsewhere."""
    module = importlib.import_module(library)
    typed = dict(columns)
    for name, values in columns.items():
        if type(values) is not list:
            continue
        if _have_one_type(values):
            if library == "pandas" and set(map(type, values)) == {int, type(None)}:
                # pandas would make floats of integers that have gaps.
                typed[name] = module.array(values)
        elif library == "pandas":
            typed[name] = module.Series(values, dtype=object)
        else:
            texts = [None if value is None else json.dumps(value, ensure_ascii=False) for value in values]
            typed[name] = module.array(texts, module.json_()) if library == "pyarrow" else texts
    if library == "pyarrow":
        return module.table(typed)
    # A field may be 3 in one document and 3.5 in the next.
    return module.DataFrame(typed, strict=False) if library == "polars" else module.DataFrame(typed)


def _have_one_type(values: list[Any]) -> bool:
    values = [value for value in values if value is not None]
    kinds = set(map(type, values))
    if kinds == {list}:
        return _have_one_type([item for value in values for item in value])
    if kinds == {dict}:
        members: dict[str, list[Any]] = {}
        for value in values:
            for name, member in value.items():
                members.setdefault(name, []).append(member)
        return all(map(_have_one_type, members.values()))
    if int in kinds:
        exact_below = 2**63 if kinds == {int} else 2**53
        return kinds <= {int, float} and all(
            type(each) is float or -exact_below <= each < exact_below for each in values
        )
    return len(kinds) <= 1
