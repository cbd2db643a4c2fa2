"""A vector store for LangChain."""

import uuid
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Self, cast

import numpy as np

from . import _conditions
from ._index import Index
from ._native import Hits
from ._options import Location, Settings
from .errors import DocumentError, QueryError, SchemaError

try:
    from langchain_core.documents import Document
    from langchain_core.embeddings import Embeddings
    from langchain_core.vectorstores import VectorStore
    from langchain_core.vectorstores.utils import maximal_marginal_relevance
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        f"pivotry.langchain needs langchain-core: pip install 'pivotry[langchain]' ({error})", name=error.name
    ) from error

__all__ = ["PivotryVectorStore"]

# Metadata is nested in a field of its own, so none of its names can meet ours.
_FIELDS = {"text": "text", "metadata": "json"}


class PivotryVectorStore(VectorStore):
    """Documents in the index at `path`, which is created if need be. Each add or delete is one durable commit.

    `distance` ("cosine") and `language` (no stemming) are fixed at creation, and need not be given again. A change
    waits up to `wait` seconds for another's writer.

    Every search takes a `filter` on the metadata, such as {"year": {"$gte": 2020}}, and options of `Index.search`, such
    as `recall`. With `hybrid=True`, the words of the query rank too.
    """

    def __init__(
        self,
        embedding: Embeddings,
        path: Location,
        *,
        distance: str | None = None,
        language: str | None = None,
        relevance_score_fn: Callable[[float], float] | None = None,
        wait: float = 60.0,
    ) -> None:
        settings = Settings(key="id", key_type="text", fields=_FIELDS, similar={"embedding": "cosine"})
        if Index.exists(path):
            settings = Index.open(path).settings
            if "embedding" not in settings["similar"] or not _FIELDS.items() <= settings.get("fields", {}).items():
                raise SchemaError(f"the index at {path} is not a vector store: it lacks embedding, text or metadata")
        if distance is not None:
            settings["similar"] = {**settings["similar"], "embedding": distance}
        if language is not None:
            settings["language"] = language
        self.index = Index.open_or_create(path, **settings)
        """The index itself, for upkeep and for searches that LangChain has no call for."""
        self._embedding, self._relevance, self._wait = embedding, relevance_score_fn, wait

    @classmethod
    def from_texts(
        cls,
        texts: list[str],
        embedding: Embeddings,
        metadatas: list[dict[str, Any]] | None = None,
        *,
        ids: list[str] | None = None,
        **kwargs: Any,
    ) -> Self:
        """Opens a store with `path` and the other keywords, and adds the texts."""
        store = cls(embedding, **kwargs)
        store.add_texts(texts, metadatas, ids=ids)
        return store

    @property
    def embeddings(self) -> Embeddings:
        """What embeds the texts and the queries."""
        return self._embedding

    def add_texts(
        self,
        texts: Iterable[str],
        metadatas: list[dict[str, Any]] | None = None,
        *,
        ids: Sequence[str | None] | None = None,
        **kwargs: Any,
    ) -> list[str]:
        """Adds all of the texts or none, each in place of any with its id. One that has no id gets a random one."""
        texts = _listed("texts", texts)
        given = [None] * len(texts) if ids is None else _listed("ids", ids)
        for name, values in (("ids", given), ("metadatas", metadatas or texts)):
            if len(values) != len(texts):
                raise DocumentError(f"there are {len(texts)} texts, but {len(values)} {name}")
        keys = [str(uuid.uuid4() if key in (None, "") else key) for key in given]
        if texts:
            vectors = self._embedding.embed_documents(texts)
            columns = {"text": texts, "metadata": metadatas or [{}] * len(texts), "embedding": vectors}
            self.index.add(columns=columns, keys=keys, wait=self._wait)
        return keys

    def add_documents(self, documents: list[Document], ids: list[str] | None = None, **kwargs: Any) -> list[str]:
        """The same, under the documents' own ids unless `ids` gives others."""
        keys = [document.id for document in documents] if ids is None else ids
        return super().add_documents(documents, ids=keys, **kwargs)

    def delete(self, ids: list[str] | None = None, *, filter: Mapping[str, Any] | None = None, **kwargs: Any) -> bool:
        """Deletes the documents that have these ids, or that match a filter. It takes one of the two."""
        if (ids is None) == (filter is None) or kwargs:
            raise QueryError("give either `ids` or `filter`, and nothing else")
        keys = None if ids is None else map(str, _listed("ids", ids))
        self.index.delete(
            keys, filter=None if filter is None else _conditions.spell(filter, "metadata"), wait=self._wait
        )
        return True

    def get_by_ids(self, ids: Sequence[str], /) -> list[Document]:
        """Those of the documents that exist, in the order of `ids`."""
        searcher = self.index.searcher()
        return [_document(key, fields) for key in map(str, _listed("ids", ids)) if (fields := searcher.get(key))]

    def similarity_search(self, query: str, k: int = 4, **kwargs: Any) -> list[Document]:
        """The `k` best documents."""
        return [document for document, _ in self.similarity_search_with_score(query, k, **kwargs)]

    def similarity_search_with_score(self, query: str, k: int = 4, **kwargs: Any) -> list[tuple[Document, float]]:
        """The same, each with its distance from the query: lower is nearer."""
        vector = self._embedding.embed_query(query)
        return self.similarity_search_with_score_by_vector(vector, k, **_worded(query, **kwargs))

    def similarity_search_by_vector(self, embedding: list[float], k: int = 4, **kwargs: Any) -> list[Document]:
        """The `k` nearest documents. With `text`, those words rank too."""
        return [document for document, _ in self.similarity_search_with_score_by_vector(embedding, k, **kwargs)]

    def similarity_search_with_score_by_vector(
        self, embedding: list[float], k: int = 4, **kwargs: Any
    ) -> list[tuple[Document, float]]:
        """The same, each with its distance."""
        hits = self._search(embedding, k, [*_FIELDS], **kwargs)
        return [(_document(hit.key, hit.fields), cast(float, hit.distance)) for hit in hits]

    def max_marginal_relevance_search(
        self, query: str, k: int = 4, fetch_k: int = 20, lambda_mult: float = 0.5, **kwargs: Any
    ) -> list[Document]:
        """Picks `k` of the `fetch_k` best: by nearness alone if `lambda_mult` is 1, and by variety alone if it is 0."""
        vector = self._embedding.embed_query(query)
        return self.max_marginal_relevance_search_by_vector(vector, k, fetch_k, lambda_mult, **_worded(query, **kwargs))

    def max_marginal_relevance_search_by_vector(
        self, embedding: list[float], k: int = 4, fetch_k: int = 20, lambda_mult: float = 0.5, **kwargs: Any
    ) -> list[Document]:
        """The same for a vector."""
        hits = self._search(embedding, max(k, fetch_k), [*_FIELDS, "embedding"], **kwargs)
        picks = maximal_marginal_relevance(np.asarray(embedding), [hit["embedding"] for hit in hits], lambda_mult, k)
        return [_document(hits[pick].key, hits[pick].fields) for pick in picks]

    def _search(
        self, vector: list[float], k: int, fields: list[str], filter: Mapping[str, Any] | None = None, **options: Any
    ) -> Hits:
        if options.get("text") is not None:
            options.setdefault("text_fields", "text")
        spelt = None if filter in (None, {}) else _conditions.spell(filter, "metadata")
        return self.index.search({"embedding": vector}, k=k, filter=spelt, fields=fields, **options)

    def _select_relevance_score_fn(self) -> Callable[[float], float]:
        if self._relevance is not None:
            return self._relevance
        field: Any = self.index.settings["similar"]["embedding"]
        if (offset := {"cosine": 1, "dot": 0}.get(field["distance"])) is not None:
            return lambda distance: min(max(offset - distance, 0.0), 1.0)
        return lambda distance: 1 / (1 + distance)


def _worded(query: str, hybrid: bool = False, **options: Any) -> dict[str, Any]:
    return {"text": query, **options} if hybrid else options


def _document(key: str, fields: Mapping[str, Any]) -> Document:
    return Document(fields.get("text") or "", id=key, metadata=fields.get("metadata") or {})


def _listed(name: str, values: Iterable[Any]) -> list[Any]:
    if isinstance(values, str):
        raise TypeError(f"`{name}` is a list of strings, not one string")
    return list(values)
