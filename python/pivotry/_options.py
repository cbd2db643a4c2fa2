"""The keywords that several calls share."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Literal, SupportsIndex, TypeAlias, TypedDict

from ._native import Hits

Key: TypeAlias = str | SupportsIndex
Location: TypeAlias = str | os.PathLike[str]
Names: TypeAlias = str | Sequence[str]


class Settings(TypedDict, total=False):
    """What makes an index. Widths and the type of the keys may be left to the first add."""

    key: str | None
    """The field that names each record. Without one, keys are automatic."""
    key_type: Literal["text", "integer", "automatic"] | None
    """Without it, the first record decides."""
    similar: Mapping[str, str | Mapping[str, Any]]
    """Each similarity field's "DISTANCE[:METHOD]", or its settings as a schema file has them."""
    fields: Mapping[str, str]
    """The types of some ordinary fields, such as "text" or "keyword". Others need no declaration."""
    language: str | None
    """Matches words by their stems, as "english" does."""


class SearchOptions(TypedDict, total=False):
    """What a search takes. Each is the flag of `pivotry search` that has its name."""

    k: int | None
    """How many hits to give: 10, or all within `radius`."""
    recall: float | None
    """The share of the true nearest to find, on average: 0.95."""
    exact: bool
    """Finds the true nearest."""
    text: str | None
    """Plain words, which rank by BM25."""
    filter: str | None
    """Considers only the documents that match, such as "price:<40 AND brand:acme"."""
    like: Key | Sequence[Key] | None
    """Documents whose neighbours to find. They are left out of the hits."""
    dislike: Key | Sequence[Key] | None
    """Documents whose neighbours to move down. They are left out of the hits."""
    like_field: Names | None
    """The fields that `like` and `dislike` compare."""
    radius: float | None
    """Considers only the documents at this distance or less."""
    offset: int
    """Skips this many hits first."""
    single_page: bool
    """Fits the work to `k` alone, which is faster unless it is 10. Another page may then overlap this one."""
    match: Literal["best", "sum", "votes"] | None
    """How a query's several objects count."""
    votes: int | None
    """For how many documents each object votes: 3."""
    text_fields: Names | None
    """The declared text fields that `text` searches: all texts."""
    weight: Mapping[str, float] | None
    """The weight of a similarity field's part, or of "text"."""
    fuse: Literal["ranks", "weights", "distances"] | None
    """How several parts make one ranking: by ranks, or by weights if `weight` is given."""
    rerank: str | Mapping[str, Any] | Callable[[Hits], Iterable[float]] | None
    """Orders the first `candidates` by {"field", "value"}, or by a function's scores, highest first."""
    candidates: int | None
    """How many documents `rerank` orders, or a sub-image search checks: 100."""
    group_by: str | None
    """Keeps only the best document of those that have the same value in this field."""
    distinct: Mapping[str, Any] | None
    """{"field", "distance"} leaves out each document that is closer than that to a better hit."""
    facet: Names | None
    """Counts the commonest values of these fields among all the matches."""
    facet_values: int | None
    """How many values each facet gives: 10."""
    windows: bool
    """Lists the nearest windows of series in place of documents."""
    fields: Names | None
    """The fields that hits show."""
    snippets: bool
    """Gives each hit the passages that have the words."""
    explain: bool
    """Records the plan and each stage's work."""
    deadline: float | None
    """In seconds."""


class JoinOptions(TypedDict, total=False):
    """What makes a document another's neighbour. It needs `k`, `radius` or both."""

    k: int | None
    """Pairs each left document with so many of its nearest."""
    radius: float | None
    """Pairs the documents at this distance or less."""
    recall: float | None
    """The share of the true pairs to find, on average: 0.95."""
    exact: bool
    """Finds all the true pairs."""
    right_field: str | None
    """The right side's field, if it has another name."""
    filter: str | None
    """Considers only the documents that match, on both sides."""
    left_filter: str | None
    """The same on the left side alone."""
    right_filter: str | None
    """The same on the right side alone."""
    directed: bool
    """In a self-join, gives every document's neighbours, and not each pair once."""
    fields: Sequence[str] | None
    """The fields that hits show."""
    threads: int | None
    """One a core, unless it is given."""
