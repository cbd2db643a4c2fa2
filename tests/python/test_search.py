import inspect
import json
import pickle
import subprocess
import sys

import numpy as np
import pytest

import pivotry

QUERY = [1.0, 0.0, 0.0]


@pytest.mark.parametrize(
    ("options", "flags"),
    [
        ({"near": {"embedding": QUERY}, "k": 2, "offset": 1}, "--near embedding=[1,0,0] -k 2 --offset 1"),
        (
            {"near": {"embedding": QUERY}, "text": "socks", "filter": "price:<40"},
            "--near embedding=[1,0,0] --text socks --filter price:<40",
        ),
        (
            {"near": {"name": "blue"}, "text": "socks", "weight": {"text": 3}},
            "--near name=blue --text socks --weight text=3",
        ),
        ({"like": "A", "dislike": ["B"], "like_field": "embedding"}, "--like A --dislike B --like-field embedding"),
        ({"like": "A", "group_by": "brand", "facet": "brand"}, "--like A --group-by brand --facet brand"),
        ({"near": {"name": "blue sock"}, "radius": 5}, "--near name=blue_sock --radius 5"),
        (
            {"text": "kettle", "snippets": True, "rerank": {"field": "name", "value": "steel"}},
            "--text kettle --snippets --rerank name=steel",
        ),
        ({"filter": "brand:knit"}, "--filter brand:knit"),
    ],
)
def test_a_search_gives_what_the_command_does(shop, options, flags):
    flags = [flag.replace("_", " ") for flag in flags.split()]
    command = [sys.executable, "-m", "pivotry", "search", shop.path, *flags, "--fields", "name,price", "--json"]
    printed = json.loads(subprocess.check_output(command))
    hits = shop.search(**options, fields=["name", "price"])
    assert hits.to_dicts() == printed["hits"] != []
    assert hits.facets == printed.get("facets")


def test_hits_are_a_sequence_that_outlives_its_documents(shop):
    hits = shop.search({"embedding": QUERY}, k=3, explain=True)
    shop.delete(filter="price:>0")
    for each in (hits, pickle.loads(pickle.dumps(hits))):
        assert each == hits
        assert each.keys == [hit.key for hit in each] == ["A", "C", "D"]
        assert each[-1] == each[2] == each[1:][1] == pickle.loads(pickle.dumps(each[2]))
        assert each[0].fields == {"sku": "A", "name": "blue kettle", "brand": "acme", "price": 30}
        assert each[0].score == pytest.approx(1 - each.distances[0])
        assert each.explanation["plan"]
        assert repr(each).startswith("Hits([Hit(key='A', distance=0.006")
        with pytest.raises(IndexError):
            each[3]


def test_hits_make_tables(shop):
    shop.add({"sku": "A", "score": "own"}, update=True)
    hits = shop.search({"embedding": QUERY}, k=3, fields=["price", "score"])
    columns = {"key": hits.keys, "distance": hits.distances, "score": hits.scores, "price": [30, 55, 9.5]}
    assert (
        hits.to_arrow().to_pydict()
        == hits.to_polars().to_dict(as_series=False)
        == columns | {"fields.score": ["own", None, None]}
    )
    assert hits.to_pandas()[list(columns)].to_dict("list") == columns


def test_a_batch_is_its_searches(create, rng):
    index, rows, queries = create(similar={"v": "l2"}), rng.random((3000, 16), "f4"), rng.random((2100, 16), "f4")
    index.add(rows, columns={"odd": np.arange(3000) % 2})
    keys, distances = index.search_batch("v", queries, filter="odd:1", threads=1)
    for place in (0, 1024, 2099):
        hits = index.search(queries[place], filter="odd:1")
        assert (hits.keys, hits.distances) == (keys[place].tolist(), distances[place].tolist())
    truth = np.linalg.norm(queries[:50, None] - rows[None], axis=2).argsort()[:, :10]
    assert [hits.keys for hits in index.search_many("v", queries[:50], exact=True)] == truth.tolist()
    queries[2050, 3] = np.nan
    with pytest.raises(pivotry.QueryError, match=r'query 2050 .*"v"'):
        index.search_batch("v", queries)


def test_short_rows_are_padded(shop, create):
    keys, distances = shop.search_batch("name", ["blue sock", "zzz"], k=2, radius=1)
    assert (keys.tolist(), distances.tolist()) == ([["D", None], [None, None]], [[1, np.inf], [np.inf, np.inf]])
    index = create(similar={"v": "l2"})
    assert index.search_batch("v", np.ones((2, 5)), k=3)[0].tolist() == [[-1] * 3] * 2
    index.add(np.ones((1, 5)))
    assert index.search_batch("v", np.ones((0, 5)))[0].shape == (0, 10)
    assert index.search_batch("v", np.ones((1, 5)), k=10**9)[0][0, :2].tolist() == [0, -1]


def test_a_function_reranks(shop):
    assert shop.search(text="kettle socks", rerank=lambda hits: (-hit["price"] for hit in hits)).keys == list("BDAC")
    with pytest.raises(KeyError, match="weight"):
        shop.search(text="kettle", rerank=lambda hits: [hit["weight"] for hit in hits], candidates=20)


def test_a_searcher_keeps_its_commit_and_a_restricted_one_hides_the_rest(shop):
    before, acme = shop.searcher(), shop.restricted("brand:acme")
    shop.delete("A")
    assert (len(shop), len(before), len(acme), acme.count("price:>0")) == (3, 4, 2, 2)
    assert "A" in before and "A" not in shop and "B" not in acme
    assert {document["sku"] for document in acme.documents()} == set(acme.search(text="blue kettle").keys) == {"A", "C"}
    for hiding_nothing in (None, ""):
        with pytest.raises(pivotry.QueryError):
            shop.restricted(hiding_nothing)


@pytest.mark.parametrize(
    ("options", "error", "cause"),
    [
        ({}, pivotry.QueryError, "nothing to search for"),
        ({"near": QUERY}, pivotry.QueryError, "name one"),
        ({"near": {"embeding": QUERY}}, pivotry.QueryError, 'did you mean "embedding"'),
        ({"near": {"embedding": [1.0]}}, ValueError, "embedding"),
        ({"near": {"embedding": None}}, ValueError, "embedding"),
        ({"near": {"embedding": []}}, ValueError, "embedding"),
        ({"text": "a", "k": -1}, pivotry.QueryError, "`k`"),
        ({"text": "a", "k": 1.5}, TypeError, "k"),
        ({"text": "a", "recall": 95}, pivotry.QueryError, "`recall`"),
        ({"text": "a", "groupby": "brand"}, TypeError, "groupby"),
        ({"near": {"embedding": QUERY}, "radius": np.nan}, pivotry.QueryError, "`radius`"),
        ({"near": {"embedding": np.ones(3)}, "k": 0}, pivotry.QueryError, "`k`"),
        ({"near": {"embedding": np.ones(3)}, "recall": np.nan}, pivotry.QueryError, "`recall`"),
        ({"near": {"embedding": np.ones(3)}, "recall": 0.5, "exact": True}, pivotry.QueryError, "`exact`"),
        ({"near": {"embedding": np.ones(3)}, "filter": "colour:red"}, pivotry.QueryError, "colour"),
        ({"near": {"embedding": np.ones(2)}}, pivotry.QueryError, "embedding"),
        ({"text": "a", "radius": "near"}, pivotry.QueryError, "radius"),
        ({"filter": "colour:red"}, pivotry.QueryError, "colour"),
        ({"like": "Z"}, KeyError, "Z"),
        ({"text": "a", "deadline": 1e-9}, TimeoutError, "deadline"),
    ],
)
def test_a_wrong_search_raises_an_ordinary_exception(shop, options, error, cause):
    with pytest.raises(error, match=cause) as caught:
        shop.search(**options)
    assert str(pickle.loads(pickle.dumps(caught.value))) == str(caught.value)


def test_joins_equal_a_table_of_all_distances(create, rng):
    index, rows = create(similar={"v": "l2"}), rng.random((200, 3), "f4")
    index.add(rows)
    table = np.linalg.norm(rows[:, None] - rows[None], axis=2)
    pairs = index.join(radius=0.1, exact=True)
    assert sorted(pair[:2] for pair in pairs) == [(a, b) for a, b in np.argwhere(table <= 0.1).tolist() if a < b]
    assert pairs.to_polars()["distance"].to_numpy() == pytest.approx(table[pairs.left, pairs.right], rel=1e-5)
    groups = index.groups(radius=0.1, exact=True)
    assert sorted(key for hits in groups for key in hits.keys) == sorted({*pairs.left, *pairs.right})
    neighbours = table.argsort()[:, 1:4]
    [followers] = index.reverse(like=[5], k=3, exact=True)
    assert sorted(followers.keys) == np.flatnonzero((neighbours == 5).any(axis=1)).tolist() != []
    [near] = index.reverse("v", rows[:1] + 0.01, radius=0.2, exact=True)
    assert sorted(near.keys) == np.flatnonzero(np.linalg.norm(rows - rows[0] - 0.01, axis=1) <= 0.2).tolist()


def test_a_join_between_indexes_keeps_each_sides_keys(shop, create):
    typed = create(similar={"word": "levenshtein"})
    typed.add(["steel ketle", "blue sock"])
    pairs = typed.join("word", shop, right_field="name", k=1, right_filter="price:>9")
    assert pairs.to_arrow().to_pydict() == {"left": [0, 1], "right": ["C", "D"], "distance": [1, 1]}


def test_neighbours_vote(shop):
    [first, second] = shop.label("brand", {"embedding": QUERY}, k=3)
    assert (first["label"], first["votes"], second["label"]) == ("acme", 2, "knit")
    assert [labels[0]["label"] for labels in shop.label_batch("brand", "name", ["socks", "kettle"], k=1)] == [
        "knit",
        "acme",
    ]


def test_quoted_text_matches_only_itself(create):
    index, texts = create(), ["a", "A", "a*", "*", "a b", 'a" OR "b', "a\\", '\\"', "/a/", "OR", "\n", "", "(a)", "\\n"]
    index.add({"my name": text} for text in texts)
    for key, text in enumerate(texts):
        assert index.search(filter=f"{pivotry.quote('my name')}:{pivotry.quote(text)}").keys == [key]


def test_an_array_finds_what_a_list_does(shop):
    shop.add({"sku": "E", "name": "two", "embedding": [[0, 1, 0], [1, 0, 0.1]]})
    for options in ({}, {"k": 2, "filter": "price:<40"}, {"exact": True}, {"text": "socks"}, {"radius": np.inf}):
        assert shop.search({"embedding": np.array([1.0, 0, 0])}, **options) == shop.search(
            {"embedding": [1, 0, 0]}, **options
        )


def test_search_takes_every_option_by_name(shop):
    assert set(inspect.signature(shop.search).parameters) == {"near", *pivotry.SearchOptions.__annotations__}


def test_a_field_of_mixed_types_loses_nothing_in_a_table(create):
    values = {
        "word": [1, "1"],
        "flag": [True, 2.5],
        "big": [2**62 + 1, 0.5],
        "huge": [2**70, 1],
        "deep": [{"a": [1]}, {"a": [[1]]}],
    }
    index = create()
    index.add([*(dict(zip(values, row, strict=True)) for row in zip(*values.values(), strict=True)), {"other": 1}])
    hits = index.search(filter="*")
    for name, expected in values.items():
        assert hits.to_pandas()[name].tolist() == [*expected, None]
        for texts in (hits.to_arrow()[name].to_pylist(), hits.to_polars()[name].to_list()):
            assert [text and json.loads(text) for text in texts] == [*expected, None]
