"""Searches over shards in this process, against one index of the same documents."""

import pickle
from pathlib import Path
from typing import Any

import numpy as np
import pytest

import pivotry
from pivotry import _shards

WORDS = ["red", "blue", "green", "kettle", "pot", "steel", "glass", "lid"]
SHOP: dict[str, Any] = {
    "key": "id",
    "similar": {"v": "l2", "name": "levenshtein"},
    "fields": {"title": "text", "price": "integer"},
}
QUERY = np.array([1, 2, 0], dtype=np.float32)


class Split:
    """The same records in one index and in three shards, beside a shard that has none."""

    def __init__(self, folder: Path, records: list[dict[str, Any]], **settings: Any) -> None:
        self.whole = pivotry.Index.create(folder / "whole", **settings)
        self.whole.add(records)
        self.shards = [pivotry.Index.create(folder / str(number), **self.whole.settings) for number in range(4)]
        self.rounds = 0
        if records:
            for number, shard in enumerate(self.shards[1:]):
                shard.add(records[number::3])

    def ask(self, request: object) -> Any:
        self.rounds += 1
        return copied([_shards.serve(shard, copied(request)) for shard in self.shards])

    def search(self, near: Any = None, **options: Any) -> pivotry.Hits:
        self.rounds = 0
        return _shards.search(self.ask, near, **options)

    def assert_equal_batch(self, field: str, queries: Any, **options: Any) -> None:
        self.rounds = 0
        expected = self.whole.search_batch(field, queries, **options)
        for ours, single in zip(_shards.search_batch(self.ask, field, queries, **options), expected, strict=True):
            np.testing.assert_array_equal(ours, single, strict=True)


def copied(message: Any) -> Any:
    return pickle.loads(pickle.dumps(message))


@pytest.fixture(scope="module", params=[int, str])
def shop(request: pytest.FixtureRequest, tmp_path_factory: pytest.TempPathFactory) -> Split:
    """Few different points and titles make ties. Only one shard has the field "rare", and document 7 has no name."""
    random = np.random.default_rng(8)
    records = [
        {
            "id": request.param(number),
            "v": random.integers(0, 4, 3).astype(np.float32),
            "title": " ".join(random.choice(WORDS, random.integers(1, 4))),
            "price": int(random.integers(40)),
            **({"name": "".join(random.choice(list("abcd"), 5))} if number != 7 else {}),
            **({"rare": number % 4 // 2} if number % 6 == 0 else {}),
        }
        for number in range(240)
    ]
    with pytest.warns(pivotry.DataWarning, match='"name" has no value'):
        return Split(tmp_path_factory.mktemp("shop"), records, **SHOP)


def test_hits_equal_a_single_indexs(shop: Split) -> None:
    near = {"v": QUERY}
    searches: list[tuple[int, dict[str, Any]]] = [
        (1, {"near": near, "k": 25, "offset": 3, "fields": ["v", "price"]}),
        (1, {"near": {"v": np.stack([QUERY, QUERY + 1])}, "match": "sum", "deadline": 600}),
        (1, {"near": {"name": "abcda"}, "radius": 2, "facet": "price"}),
        (1, {"filter": "price:<9", "group_by": "price"}),
        (3, {"near": near, "filter": "rare:1"}),
        (2, {"text": "blue kettle", "snippets": True, "text_fields": "title"}),
        (3, {"near": near, "text": "blue kettle", "snippets": True, "filter": "price:>5"}),
        (3, {"near": near, "text": "blue kettle", "weight": {"text": 2}}),
        (2, {"near": near, "rerank": {"field": "name", "value": "abcda"}, "candidates": 30}),
        (2, {"like": 7}),
        (3, {"like": [4, 5], "dislike": 9}),
        (2, {"like": 4, "like_field": "name"}),
    ]
    for rounds, options in searches:
        ours, single = shop.search(**options), shop.whole.search(**options)
        assert len(single) > 0
        assert (ours.to_dicts(), ours.facets, shop.rounds) == (single.to_dicts(), single.facets, rounds), options


def test_batches_equal_a_single_indexs(shop: Split) -> None:
    queries = np.random.default_rng(1).random((30, 3)) * 3
    shop.assert_equal_batch("v", queries, k=5, exact=True, threads=1)
    assert shop.rounds == 1
    shop.assert_equal_batch("v", queries.astype(np.uint8), k=10**9)
    shop.assert_equal_batch("v", queries, radius=0.6, k=20, filter="rare:0")
    shop.assert_equal_batch("v", queries, text="blue", near={"name": "abcda"}, like=3)
    shop.assert_equal_batch("v", queries[:0])
    shop.assert_equal_batch("name", ["abcda", "dd"])


def test_faults_are_those_of_a_single_index(shop: Split) -> None:
    faulty: list[dict[str, Any]] = [
        {"near": {"v": [1.0]}},
        {"near": {"w": QUERY}},
        {"text": "blue", "filter": "rarer:1"},
        {"text": "blue", "k": 0},
        {"like": 999},
        {"like": 7, "like_field": "name"},
        {"near": {"v": QUERY}, "deadline": 1e-9},
    ]
    for options in faulty:
        with pytest.raises(pivotry.Error) as single:
            shop.whole.search(**options)
        with pytest.raises(single.type) as ours:
            shop.search(**options)
        assert str(ours.value) == str(single.value)
    with pytest.raises(pivotry.QueryError, match="knn"):
        shop.search(text="blue", knn=3)
    with pytest.raises(pivotry.QueryError, match=r"query 1 .* \"v\""):
        _shards.search_batch(shop.ask, "v", iter([QUERY, QUERY[:2]]))
    with pytest.raises(pivotry.QueryError, match="needs `k`"):
        _shards.search_batch(shop.ask, "v", [QUERY], radius=1)


def test_what_would_differ_is_refused(shop: Split) -> None:
    unsupported: list[dict[str, Any]] = [{"rerank": lambda hits: hits.scores}, {"match": "votes"}, {"explain": True}]
    for options in unsupported:
        with pytest.raises(pivotry.QueryError, match="over shards cannot"):
            shop.search({"v": QUERY}, **options)


def test_no_answer_is_short_of_a_shard(shop: Split) -> None:
    def fail(_: object) -> list[object]:
        raise ConnectionError("shard 2 is gone")

    with pytest.raises(ConnectionError, match="shard 2 is gone"):
        _shards.search(fail, text="blue")


def test_series_give_windows_but_no_stored_stretch(tmp_path: Path) -> None:
    series = np.random.default_rng(2).random((6, 30))
    records = [{"id": number, "s": values} for number, values in enumerate(series)]
    split = Split(tmp_path, records, key="id", similar={"s": "z-euclidean"})
    expected = split.whole.search(series[2, 5:11], windows=True).to_dicts()
    assert split.search(series[2, 5:11], windows=True).to_dicts() == expected
    with pytest.raises(pivotry.QueryError, match="stored"):
        split.search({"s": {"key": 2, "offset": 5, "length": 6}})


def test_shards_without_any_add_give_no_hits(tmp_path: Path) -> None:
    split = Split(tmp_path, [], **SHOP)
    assert len(split.search({"v": QUERY}, text="blue")) == 0
    split.assert_equal_batch("v", [QUERY, QUERY], k=3)
    with pytest.raises(pivotry.QueryError, match="colour"):
        split.search(filter="colour:red")
