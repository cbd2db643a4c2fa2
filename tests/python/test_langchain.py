import asyncio
import datetime
import importlib
import json
import sys

import numpy as np
import pytest
from langchain_core.documents import Document
from langchain_core.embeddings import DeterministicFakeEmbedding
from langchain_core.indexing import InMemoryRecordManager, index
from langchain_core.vectorstores import InMemoryVectorStore
from langchain_tests.integration_tests import VectorStoreIntegrationTests

import pivotry
from pivotry.langchain import PivotryVectorStore

EMBEDDING = DeterministicFakeEmbedding(size=6)
AWKWARD = ['a" OR *', "*", "", "back\\", "\\n", "a b", "AND", "/.*/", "x:[1 TO 2]", "$ne", "é\n\0", "z" * 99, "z" * 100]
METADATA = {
    "a": {"year": 2020, "tags": ["x", "y"], "by": {"name": "ann"}, "day": "2026-01-05", "v": 5},
    "b": {"year": 2021.5, "tags": ["y"], "by": {"name": "ann-marie"}, "day": "2026-02-01", "v": "5"},
    "c": {"year": -3, "tags": [], "v": True},
    "d": {"year": None, "v": "true"},
}


class TestStandard(VectorStoreIntegrationTests):
    @pytest.fixture
    def vectorstore(self, tmp_path):
        return PivotryVectorStore(self.get_embeddings(), tmp_path)


@pytest.fixture
def store(tmp_path):
    return PivotryVectorStore(EMBEDDING, tmp_path)


@pytest.fixture(scope="module")
def filled(tmp_path_factory):
    path = tmp_path_factory.mktemp("store")
    return PivotryVectorStore.from_texts([*METADATA], EMBEDDING, [*METADATA.values()], ids=[*METADATA], path=path)


def ids(documents):
    return [document.id for document in documents]


@pytest.mark.parametrize(
    ("conditions", "expected"),
    [
        ({}, "abcd"),
        ({"tags": "y", "year": np.int64(2020)}, "a"),
        ({"by.name": "ann"}, "a"),
        ({"by": {"name": {"$ne": "ann"}}}, "bcd"),
        ({"year": {"$gt": -3, "$lte": 2021.5}}, "ab"),
        ({"day": {"$gte": datetime.date(2026, 1, 6)}}, "b"),
        ({"day": {"$in": ["2026-01-05", "soon"]}}, "a"),
        ({"year": None}, "d"),
        ({"by": {"$exists": True}}, "ab"),
        ({"year": {"$in": [None, *range(-3, 2000)]}}, "cd"),
        ({"year": {"$in": []}}, ""),
        ({"tags": {"$nin": ["x", "z"]}}, "bcd"),
        ({"$or": [{"tags": "x"}, {"year": {"$lt": 0}}], "$not": {"v": 5}}, "c"),
        ({"$and": [{"tags": "x"}, {"tags": "y"}]}, "a"),
        ({"unknown": 1}, ""),
        *(({"v": each["v"]}, key) for key, each in METADATA.items()),
        *(({"v": {"$in": [each["v"]]}}, key) for key, each in METADATA.items()),
    ],
)
def test_a_filter_matches_what_it_says(filled, conditions, expected):
    assert sorted(ids(filled.similarity_search("a", filter=conditions))) == list(expected)


@pytest.mark.parametrize(
    "conditions",
    ["*", "", len, {"v": {}}, {"v": [5]}, {"v": np.nan}, {"v": {"$like": "a"}}, {"v": {"$in": "ab"}}, {"$or": [{}]}],
)
def test_a_filter_that_is_not_understood_is_refused(filled, conditions):
    with pytest.raises(pivotry.QueryError):
        filled.similarity_search("a", filter=conditions)


def test_names_and_values_are_never_syntax(store):
    keys = store.add_texts(AWKWARD, [{"owner": text, f"_{text}": 1} for text in AWKWARD])
    for key, text in zip(keys, AWKWARD, strict=True):
        for conditions in ({"owner": text}, {"owner": {"$in": [text]}}, {f"_{text}": 1}):
            assert ids(store.similarity_search(text, filter=conditions, hybrid=True)) == [key]
    store.delete(filter={"owner": "*"})
    assert [document.page_content for document in store.get_by_ids(keys)] == [text for text in AWKWARD if text != "*"]


def test_metadata_comes_back_unchanged_from_the_path(tmp_path):
    shapes = [
        {},
        {"id": 1, "text": ["other"], "embedding": "none", "metadata": {"metadata": 2}, "#key": 3},
        {"z": None, "y": [], "x": {}, "": [[1], [2.0, [{"a": False}]]], "a.b": 10**40, "a": {"b": -0.0}},
        {"id": "now a string", "day": "2026-01-05 10:00", "indices": [1], "values": [0.1 + 0.2]},
    ]
    documents = [Document(f"Kettles {n}", id=str(n), metadata=shape) for n, shape in enumerate(shapes)]
    PivotryVectorStore.from_documents(documents, EMBEDDING, path=tmp_path, distance="l2", language="english")
    again = PivotryVectorStore(EMBEDDING, tmp_path)
    for found in (again.get_by_ids(ids(documents)), sorted(again.similarity_search("a"), key=lambda each: each.id)):
        assert found == documents
        assert json.dumps([document.metadata for document in found]) == json.dumps(shapes)
    assert again.index.count("text:kettle") == 4
    assert ids(again.similarity_search("a", filter={"id": 1, "text": "other"})) == ["1"]
    with pytest.raises(pivotry.SchemaError, match="cosine"):
        PivotryVectorStore(EMBEDDING, tmp_path, distance="cosine")


def test_another_kind_of_index_is_left_alone(shop):
    with pytest.raises(pivotry.SchemaError, match="not a vector store"):
        PivotryVectorStore(EMBEDDING, shop.path)


def test_scores_and_marginal_relevance_are_those_of_langchains_own_store(store):
    model, texts = InMemoryVectorStore(EMBEDDING), [str(number) for number in range(60)]
    for each in (store, model):
        each.add_texts(texts, ids=texts)
    documents, cosines = zip(*model.similarity_search_with_score("q", 60), strict=True)
    assert store.similarity_search_by_vector(EMBEDDING.embed_query("q"), 60) == list(documents)
    assert [1 - score for _, score in store.similarity_search_with_score("q", 60)] == pytest.approx(cosines, abs=1e-6)
    relevances = [score for _, score in store.similarity_search_with_relevance_scores("q", 60)]
    assert relevances == pytest.approx(np.maximum(cosines, 0), abs=1e-6)
    options = {"k": 5, "fetch_k": 15, "lambda_mult": 0.3}
    varied = store.as_retriever(search_type="mmr", search_kwargs=options).invoke("q")
    assert varied == model.max_marginal_relevance_search("q", **options) != list(documents[:5])


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"distance": "dot"}, lambda a, b: np.clip(a @ b, 0, 1)),
        ({"distance": "l2"}, lambda a, b: 1 / (1 + np.linalg.norm(a - b))),
        ({"distance": "l1", "relevance_score_fn": lambda distance: distance / 99}, lambda a, b: abs(a - b).sum() / 99),
    ],
)
def test_relevance_follows_the_distance(tmp_path, settings, expected):
    store = PivotryVectorStore.from_texts(list("abcdefgh"), EMBEDDING, path=tmp_path, **settings)
    documents, scores = zip(*store.similarity_search_with_relevance_scores("q", 8), strict=True)
    query, *vectors = np.array(EMBEDDING.embed_documents(["q", *(each.page_content for each in documents)]))
    assert scores == pytest.approx([expected(query, vector) for vector in vectors], abs=1e-6)


def test_a_hybrid_search_finds_words_of_the_text_alone(store):
    texts = [f"word{number}" for number in range(200)]
    store.add_texts(texts, [{"note": "absent"}] + [{}] * 199, ids=texts)
    vector = EMBEDDING.embed_query("q")
    farthest, distance = store.similarity_search_with_score_by_vector(vector, 200)[-1]
    assert (farthest, distance) in store.similarity_search_with_score_by_vector(vector, 2, text=farthest.id)
    assert store.similarity_search("absent", hybrid=True) == store.similarity_search("absent")
    assert "word7" not in ids(store.similarity_search("word7?", 2))
    assert "word7" in ids(store.as_retriever(search_kwargs={"k": 2, "hybrid": True}).invoke("word7?"))


def test_a_bad_change_changes_nothing(filled):
    for error, change in [
        (pivotry.DocumentError, lambda: filled.add_texts(["e", "f"], ids=["e"])),
        (pivotry.DocumentError, lambda: filled.add_texts(["e", "f"], [{}, {"v": object()}])),
        (pivotry.QueryError, filled.delete),
        (pivotry.QueryError, lambda: filled.delete(filter={})),
        (TypeError, lambda: filled.delete("ab")),
    ]:
        with pytest.raises(error):
            change()
    assert len(filled.index) == 4


def test_langchains_indexing_keeps_a_store_in_step(store):
    manager = InMemoryRecordManager("notes")
    for texts in ("ab", "bc"):
        index([Document(text) for text in texts], manager, store, cleanup="full", key_encoder="sha256")
    assert sorted(document.page_content for document in store.similarity_search("a")) == ["b", "c"]


async def test_stores_on_one_path_add_at_once(store):
    stores = [store, PivotryVectorStore(EMBEDDING, store.index.path)] * 2
    await asyncio.gather(*(each.aadd_documents([Document("a", id=str(n))], ids=None) for n, each in enumerate(stores)))
    assert ids(await store.asimilarity_search("a")) == list("0123")


def test_the_missing_extra_is_named(monkeypatch):
    monkeypatch.delitem(sys.modules, "pivotry.langchain")
    monkeypatch.setitem(sys.modules, "langchain_core.documents", None)
    with pytest.raises(ImportError, match=r"pip install 'pivotry\[langchain\]'"):
        importlib.import_module("pivotry.langchain")
