"""The peers for dense vectors."""

import math
import os
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from harness.environment import CORES
from harness.peers.index import BEAMS, EXACT_SETTING, PeerIndex, sweep, widened
from harness.results import K
from harness.timing import Answers, timed
from harness.vectors import Distance, Vectors

PROBES = (1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 96, 128, 192, 256, 384, 512)


def list_count(base: Vectors) -> int:
    return 1 << round(math.log2(3 * math.sqrt(len(base))))


def hnswlib_index(base: Vectors, distance: Distance) -> Any:  # noqa: ANN401
    import hnswlib

    index = hnswlib.Index("l2" if distance == "l2" else "ip", base.shape[1])
    index.init_index(len(base), M=16, ef_construction=200)
    index.add_items(base, num_threads=CORES)
    return index


def hnswlib(base: Vectors, distance: Distance) -> PeerIndex:
    index = hnswlib_index(base, distance)

    def search(queries: Vectors, k: int, ef: int) -> Answers:
        index.set_ef(ef)
        return np.asarray(index.knn_query(queries, k, num_threads=1)[0])

    return PeerIndex([sweep(search, "ef", BEAMS)])


def faiss_fastscan(base: Vectors, distance: Distance) -> PeerIndex:
    import faiss

    width, lists = base.shape[1], list_count(base)
    metric = faiss.METRIC_INNER_PRODUCT if distance == "dot" else faiss.METRIC_L2
    index = faiss.index_factory(width, f"IVF{lists},PQ{width // 2}x4fs,RFlat", metric)
    index.train(base[: 64 * lists])
    index.add(base)

    def search(queries: Vectors, k: int, k_factor: int, nprobe: int) -> Answers:
        index.k_factor, faiss.extract_index_ivf(index).nprobe = k_factor, nprobe
        return np.asarray(index.search(queries, k)[1])

    return PeerIndex([sweep(search, "nprobe", PROBES, k_factor=k_factor) for k_factor in (3, 6, 15)])


def faiss_flat(base: Vectors, distance: Distance) -> PeerIndex:
    import faiss

    index = faiss.IndexFlat(base.shape[1], faiss.METRIC_L2 if distance == "l2" else faiss.METRIC_INNER_PRODUCT)
    index.add(base)
    # Any batch goes through BLAS. By default one of few values takes the much slower path of a single query.
    faiss.cvar.distance_compute_blas_threshold = 2 * base.shape[1]
    return PeerIndex([{EXACT_SETTING: lambda queries, k: index.search(queries, k)[1]}])


def lorann(base: Vectors, distance: Distance, prefer_bytes: bool = False) -> PeerIndex:
    import lorann

    as_bytes = prefer_bytes and np.array_equal(base, base.astype(np.uint8))
    # The index borrows this array, which `search` keeps alive.
    stored = base.astype(np.uint8) if as_bytes else base
    clusters = list_count(base) // 2
    reduced_width = 128 if base.shape[1] > 200 else None
    metric = lorann.L2 if distance == "l2" else lorann.IP
    index = lorann.LorannIndex(stored, clusters, reduced_width, distance=metric)
    index.build()

    def search(queries: Vectors, k: int, rerank: int, probes: int) -> Answers:
        return np.asarray(index.search(queries.astype(stored.dtype, copy=False), k, probes, rerank, n_threads=1))

    probes = [count for count in PROBES if count <= clusters]
    return PeerIndex([sweep(search, "probes", probes, rerank=rerank) for rerank in (20, 40, 100, 250, 600)])


RABITQ_METRICS = {"l2": "l2", "cosine": "cosine", "dot": "ip"}


def symphonyqg_index(base: Vectors, distance: Distance, bits: int = 32) -> Any:  # noqa: ANN401
    from rabitqlib import SymqgIndex

    index = SymqgIndex(base.shape[1], nbits=bits, metric=RABITQ_METRICS[distance], seed=1)
    index.add(base)
    return index


def symphonyqg(base: Vectors, distance: Distance, bits: int = 32) -> PeerIndex:
    index = symphonyqg_index(base, distance, bits)
    return PeerIndex(
        [sweep(lambda queries, k, ef: index.search(queries, k, widened(ef, k), num_threads=1)[0], "ef", BEAMS)],
        index.save,
    )


def rabitq_ivf(base: Vectors, distance: Distance) -> PeerIndex:
    from rabitqlib import IvfIndex

    index = IvfIndex(base.shape[1], list_count(base), nbits=32, metric=RABITQ_METRICS[distance], seed=1)
    index.add(base)
    return PeerIndex(
        [sweep(lambda queries, k, probes: index.search(queries, k, probes, num_threads=1)[0], "probes", PROBES)]
    )


def scann(base: Vectors, distance: Distance) -> PeerIndex:
    import scann

    is_l2 = distance == "l2"
    soar = {} if is_l2 else {"soar_lambda": 1.5, "overretrieve_factor": 2.0, "spherical": True}
    builder = scann.scann_ops_pybind.builder(base, K, "squared_l2" if is_l2 else "dot_product")
    builder.tree(int(2 * math.sqrt(len(base))), 32, training_sample_size=250_000, quantize_centroids=True, **soar)
    builder.score_ah(2, anisotropic_quantization_threshold=math.nan if is_l2 else 0.2)
    index = builder.reorder(100).build()

    def search(queries: Vectors, k: int, reorder: int, leaves: int) -> Answers:
        return np.asarray(index.search_batched(queries, k, reorder, leaves)[0])

    return PeerIndex([sweep(search, "leaves", PROBES, reorder=reorder) for reorder in (25, 60, 150)])


def usearch(base: Vectors, distance: Distance) -> PeerIndex:
    from usearch.index import Index

    index = Index(ndim=base.shape[1], metric={"l2": "l2sq", "cosine": "cos", "dot": "ip"}[distance])
    index.add(np.arange(len(base)), base, threads=CORES)

    def search(queries: Vectors, k: int, expansion: int) -> Answers:
        index.expansion_search = expansion
        return np.asarray(index.search(queries, k, threads=1).keys)

    return PeerIndex([sweep(search, "expansion", BEAMS)])


def arrow_rows(vectors: Vectors, first_id: int = 0) -> object:
    import pyarrow

    column = pyarrow.FixedSizeListArray.from_arrays(vectors.ravel(), vectors.shape[1])
    return pyarrow.table({"id": first_id + np.arange(len(vectors)), "vector": column})


def lancedb_additions(base: Vectors, additions: Vectors, folder: Path) -> list[float]:
    """The seconds that it takes to add each row alone to a table of the base."""
    import lancedb

    table = lancedb.connect(folder).create_table("base", arrow_rows(base))
    rows = (arrow_rows(vector[None], key) for key, vector in enumerate(additions, len(base)))
    os.sync()
    return [timed(partial(table.add, row))[1] for row in rows]


def lancedb(base: Vectors, distance: Distance) -> PeerIndex:
    """One query a call, as its users do; it picks its own threads."""
    import lancedb

    folder = tempfile.TemporaryDirectory()
    table = lancedb.connect(folder.name).create_table("base", arrow_rows(base))
    table.create_index(metric=distance, index_type="IVF_HNSW_SQ")

    # The default argument keeps the folder for as long as the searches live.
    def search(queries: Vectors, k: int, ef: int, _folder: object = folder) -> Answers:
        asked = (table.search(query).distance_type(distance).ef(ef).refine_factor(2).limit(k) for query in queries)
        return [each.select(["id", "_distance"]).to_arrow()["id"].to_numpy() for each in asked]

    return PeerIndex([sweep(search, "ef", (2 * beam for beam in BEAMS[::2]))])
